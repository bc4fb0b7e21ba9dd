-- For docs/no-rebuild.md: the last query lacks an index.
create table orders(id integer primary key, customer text, total real);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 20000)
insert into orders select i, 'customer ' || (i * 7919 % 500), i % 97 from n;
select total from orders where id = 12345;
select count(*) from orders as a where a.id < 40 and a.total >
    (select avg(total) from orders as b where b.customer = a.customer);

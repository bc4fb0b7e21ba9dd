// uftrace has no return hook. With an empty one, it can run the objects that were built for librec.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
void __return__(void)
{
}

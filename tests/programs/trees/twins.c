// Two functions with the same code, of which only the second runs.
static volatile int count;

__attribute__((noinline)) void open_door(void)
{
	count++;
}

__attribute__((noinline)) void launch(void)
{
	count++;
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 5)
		open_door();
	launch();
	return 0;
}

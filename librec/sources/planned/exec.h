// A program that the agent cannot get into leaves no word of itself, so whoever runs it does.
#pragma once

// Before execveat() with these arguments. Context: also a child of vfork() or posix_spawn(), on a
// small stack.
void exec_foresee(int folder, const char *path, char *const *environment, int flags);

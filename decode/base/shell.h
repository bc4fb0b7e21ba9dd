// Words for commands that a user is to paste into a shell.
#pragma once

// @word, in single quotes unless every shell takes it as it is. The caller frees the result.
char *shell_word(const char *word);

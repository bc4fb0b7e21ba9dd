// Finds what was built or installed with rectrace.
#pragma once

// @path made absolute, from the folder that holds this program. The caller frees it.
char *home_path(const char *path);

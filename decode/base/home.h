// Finds what was built or installed with rectrace.
#pragma once

// @path made absolute, from the folder that holds this program. The caller frees it.
char *home_path(const char *path);

// The folder of librec's libraries that holds the file @name, or NULL. @include, unless NULL, gets
// that of the headers. The caller frees both.
char *home_library_folder(const char *name, char **include);

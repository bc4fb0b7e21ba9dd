// The names of C++ and Rust, as a user reads them. None has Rust's hash.
#pragma once

// Each returns a string to g_free(), which is a copy of @symbol if that is not mangled.

// "ns::Class::method": without parameters, template arguments or result.
char *demangle_to_short(const char *symbol);
// "ns::Class<int>::method"
char *demangle_to_instance(const char *symbol);
// "ns::Class<int>::method(char) const"
char *demangle_to_full(const char *symbol);
// The same without a template's result or the suffix of a part. NULL if @symbol is not mangled.
char *demangle_to_signature(const char *symbol);

// A compiler makes several functions of one constructor or destructor, which all have one full
// name. Return: 0 for any other symbol, or else a number that is higher in a variant that another
// hands its work to.
unsigned demangle_variant(const char *symbol);

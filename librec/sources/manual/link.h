#pragma once

#include <stdint.h>

// Notes that work is handed off in the innermost span. Return: the id for MARK_LINK, or 0.
uint64_t link_make(void);

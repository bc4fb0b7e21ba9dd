// Writes the trampoline and the patch of each window.
#pragma once

#include "plan/survey.h"

// Fills those of @parts that describe code. Return: the number of imports that are traced.
uint32_t trampolines_write(struct survey *survey, struct buffer parts[PLAN_PARTS]);

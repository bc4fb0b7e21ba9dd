// Adaptive timing needs thunks wherever the hooks would read the clock by themselves. Every timed
// recording logs it if a function has none, so that rectrace neither claims nor suggests that
// timing.
#pragma once

// Looks at the newest function, and logs at most once in a recording. Needs the registry's lock.
void always_timed_check(void);

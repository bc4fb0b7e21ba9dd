// Getting librec-agent.so into a program.
#pragma once

// Its absolute path, which the caller frees. Fails if it is not installed.
char *agent_path(void);
// Sets the environment, so that programs run from here load it and ask the socket @planner.
void agent_preload(const char *planner);

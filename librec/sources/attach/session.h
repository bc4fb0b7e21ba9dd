// The thread that serves one `rectrace attach`: see common/attach/protocol.h.
#pragma once

// @socket is the name of rectrace's. Context: inside a guard. Return: 0 or a negative errno.
int session_start(const char *socket);

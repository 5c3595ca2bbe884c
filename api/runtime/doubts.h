/* Warnings about settings that look like slips. They fail nothing, since one set of settings may
 * serve machines with other devices and folders. */
#ifndef STREW_API_RUNTIME_DOUBTS_H
#define STREW_API_RUNTIME_DOUBTS_H

#include "runtime/problem/backend.h"

/* Those that strew only reads. */
void doubt_folders(const struct settings *settings);

/* That of the other kind of device. A device refuses a wrong name for its own when it plans. */
void doubt_idle_strategy(const struct settings *settings, const struct device *device);

#endif

#ifndef STREW_API_RUNTIME_CONFIG_H
#define STREW_API_RUNTIME_CONFIG_H

#include "runtime/settings/settings.h"

/* Copies the config's values. NULL stands for a config made with no flags. */
strew_status config_settings(const strew_config *config, struct settings *settings);

#endif

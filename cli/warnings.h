/* A library keeps quiet unless it is asked, but a person at the command line wants to hear. */
#ifndef STREW_CLI_WARNINGS_H
#define STREW_CLI_WARNINGS_H

#include "cli/outcome.h"

/* Sets `log` to warning, unless it has been set. */
enum outcome warnings_enable(strew_config *config);

/* Of each STREW_* variable that nearly names a setting. Others may be another program's. */
void warn_of_misspelt_variables(void);

#endif

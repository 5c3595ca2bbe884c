#include "cli/warnings.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/nearest.h"

enum { VARIABLE_SIZE = 64, MOST_SLIPS = 2 };

static const char PREFIX[] = "STREW_";

enum outcome warnings_enable(strew_config *config) {
    const char *origin = NULL;
    TRY_STREW(strew_config_get(config, "log", NULL, &origin));
    return strcmp(origin, "default") == 0 ? outcome_of(strew_config_set(config, "log", "warning"))
                                          : DONE;
}

static bool names_setting(struct nearest *variable) {
    for (size_t i = 0; strew_setting_name(i); i++) {
        char name[VARIABLE_SIZE];
        snprintf(name, sizeof name, "%s%s", PREFIX, strew_setting_name(i));
        for (char *letter = name; *letter; letter++)
            *letter = (char)toupper((unsigned char)*letter);
        if (nearest_matches(variable, name))
            return true;
    }
    return nearest_matches(variable, "STREW_CONFIG");
}

void warn_of_misspelt_variables(void) {
    for (char **assignment = environ; *assignment; assignment++) {
        if (strncmp(*assignment, PREFIX, strlen(PREFIX)) != 0)
            continue;
        char name[VARIABLE_SIZE];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*assignment, "="), *assignment);
        struct nearest variable = {.word = name};
        if (!names_setting(&variable) && *variable.hint && variable.distance <= MOST_SLIPS)
            fprintf(stderr, "strew: warning: %s names no setting%s\n", name, variable.hint);
    }
}

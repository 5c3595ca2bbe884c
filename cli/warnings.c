#include "cli/warnings.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/spelling/nearest.h"

static const char PREFIX[] = "STREW_";

enum outcome warnings_enable(strew_config *config) {
    const char *origin = NULL;
    TRY_STREW(strew_config_get(config, "log", NULL, &origin));
    return strcmp(origin, "default") == 0 ? outcome_of(strew_config_set(config, "log", "warning"))
                                          : DONE;
}

static bool names_setting(struct nearest *name) {
    for (size_t i = 0; strew_setting_name(i); i++)
        if (nearest_matches(name, strew_setting_name(i)))
            return true;
    return nearest_matches(name, "config");
}

void warn_of_misspelt_variables(void) {
    for (char **assignment = environ; *assignment; assignment++) {
        if (strncmp(*assignment, PREFIX, strlen(PREFIX)) != 0)
            continue;
        int length = (int)strcspn(*assignment, "=");
        char name[64];
        snprintf(name, sizeof name, "%.*s", length, *assignment);
        for (char *letter = name; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
        struct nearest nearest = {.word = name + strlen(PREFIX)};
        if (!names_setting(&nearest) && *nearest_hint(&nearest))
            fprintf(stderr, "strew: warning: %.*s names no setting%s\n", length, *assignment,
                    nearest_hint(&nearest));
    }
}

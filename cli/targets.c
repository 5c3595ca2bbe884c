#include "cli/targets.h"

#include <stdlib.h>
#include <string.h>

#include "cli/device.h"

static enum outcome open_each(char *list, bool wants_architectures, const strew_config *config,
                              struct targets *targets) {
    for (const char *name; (name = strsep(&list, ","));) {
        if (wants_architectures && strncmp(name, "sm_", 3) != 0)
            return MISUSE("--arch takes names such as sm_80,sm_90, not \"%s\"", name);
        if (targets->count == MOST_TARGETS)
            return MISUSE("name at most %d targets", MOST_TARGETS);
        TRY(runtime_open(name, config, &targets->runtimes[targets->count]));
        targets->count++;
    }
    return DONE;
}

enum outcome targets_open(const struct arguments *arguments, const char *usual,
                          struct targets *targets) {
    const char *architectures = flag_value(arguments, "arch");
    const char *devices = flag_value(arguments, "device");
    if (architectures && devices)
        return MISUSE("--arch stands in for --device; give just one of them");
    char *list = strdup(architectures ? architectures : devices ? devices : usual);
    enum outcome outcome = list ? open_each(list, architectures != NULL, arguments->config, targets)
                                : FAIL_NO_MEMORY();
    free(list);
    return outcome;
}

void targets_close(struct targets *targets) {
    while (targets->count > 0)
        strew_runtime_destroy(targets->runtimes[--targets->count]);
}

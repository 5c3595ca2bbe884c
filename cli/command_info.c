/* strew info: the version and the devices. */
#include <stdio.h>

#include "cli/command.h"

static strew_status print_device(const char *name, const strew_config *config) {
    strew_runtime *runtime = NULL;
    strew_status status = strew_runtime_create(name, config, &runtime);
    if (status == STREW_OK)
        printf("%-7s %s\n", strew_runtime_device(runtime), strew_runtime_description(runtime));
    strew_runtime_destroy(runtime);
    return status;
}

static void print_gpus(const strew_config *config) {
    strew_status status = STREW_OK;
    for (int ordinal = 0; status == STREW_OK; ordinal++) {
        char name[32];
        snprintf(name, sizeof name, "cuda:%d", ordinal);
        status = print_device(name, config);
        if (status != STREW_OK && (ordinal == 0 || status != STREW_ERROR_NO_DEVICE))
            printf("%-7s not available: %s\n", name, strew_last_error());
    }
}

static enum outcome info(const struct arguments *arguments) {
    const char *device = flag_value(arguments, "device");
    if (arguments->word_count > 0)
        return MISUSE("\"%s\" follows no flag", arguments->words[0]);
    printf("strew %s\n", strew_version());
    TRY_STREW(print_device(device ? device : "cpu", arguments->config));
    if (!device)
        print_gpus(arguments->config);
    return DONE;
}

const struct command info_command = {
    .name = "info",
    .synopsis = "[--device DEVICE]",
    .summary = "Show the version and the devices.",
    .flags = {{"device", "DEVICE", "show just this one, and fail if it cannot be used"}},
    .run = info,
};

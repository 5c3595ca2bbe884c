#include "api/runtime/doubts.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void doubt_folder(const struct settings *settings, const char *setting, const char *start,
                         size_t length) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", (int)length, start);
    if (length > 0 && access(path, F_OK) != 0 && errno == ENOENT)
        log_line(settings, STREW_LOG_WARNING, "%s names %s, which does not exist", setting, path);
}

void doubt_folders(const struct settings *settings) {
    doubt_folder(settings, "template_dir", settings->template_dir, strlen(settings->template_dir));
    for (const char *rest = settings->cache_read_dirs; settings->cache && *rest;) {
        size_t length = strcspn(rest, ":");
        doubt_folder(settings, "cache_read_dirs", rest, length);
        rest += length + (rest[length] == ':');
    }
}

void doubt_idle_strategy(const struct settings *settings, const struct device *device) {
    strew_status status = device_is_cuda(device) ? cpu_strategy_check(settings->cpu_strategy)
                                                 : cuda_strategy_check(settings->strategy);
    if (status != STREW_OK)
        log_line(settings, STREW_LOG_WARNING, "%s", strew_last_error());
}

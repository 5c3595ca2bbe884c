#include "api/runtime/config.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/call/require.h"
#include "runtime/settings/file.h"
#include "runtime/settings/table.h"

/* A value overrides those of its own layer and below, in whatever order they arrive. */
enum layer { LAYER_DEFAULT, LAYER_FILE, LAYER_ENVIRONMENT, LAYER_CODE };

struct origin {
    enum layer layer;
    char *origin; /* NULL for a default */
    char number[SETTING_NUMBER_SIZE];
};

struct strew_config {
    struct settings settings;
    struct origin *sources; /* one for each row of the table */
};

static void config_release(strew_config *config) {
    for (size_t i = 0; config->sources && i < settings_count; i++)
        free(config->sources[i].origin);
    free(config->sources);
}

static strew_status config_init(strew_config *config) {
    settings_default(&config->settings);
    config->sources = calloc(settings_count, sizeof *config->sources);
    return config->sources ? STREW_OK : FAIL_NO_MEMORY();
}

static strew_status config_assign(strew_config *config, const char *name, const char *value,
                                  const char *base, enum layer layer, const char *origin) {
    const struct setting *setting;
    TRY(setting_find(name, &setting));
    char *kept = strdup(origin);
    if (!kept)
        return FAIL_NO_MEMORY();
    strew_status status = setting_parse(setting, value, base, &config->settings);
    if (status != STREW_OK) {
        free(kept);
        return status;
    }
    struct origin *source = &config->sources[setting - settings_table];
    free(source->origin);
    *source = (struct origin){.layer = layer, .origin = kept};
    return STREW_OK;
}

/* A file is read into a config of its own, so that one refused half way changes nothing. */
struct file_values {
    strew_config config;
    char folder[PATH_MAX];
};

static strew_status file_value_take(void *user, const char *name, const char *value,
                                    const char *origin) {
    struct file_values *file = user;
    return config_assign(&file->config, name, value, file->folder, LAYER_FILE, origin);
}

static void config_merge(strew_config *into, strew_config *from) {
    for (size_t i = 0; i < settings_count; i++) {
        struct origin replaced = into->sources[i];
        if (!from->sources[i].origin || from->sources[i].layer < replaced.layer)
            continue;
        const struct setting *setting = &settings_table[i];
        memcpy((char *)&into->settings + setting->offset, (char *)&from->settings + setting->offset,
               setting->size);
        into->sources[i] = from->sources[i];
        from->sources[i] = replaced;
    }
}

strew_status strew_config_load(strew_config *config, const char *path) {
    if (!config || !path)
        return REFUSE("strew_config_load needs a config and a path, not NULL");
    struct file_values file;
    char absolute[PATH_MAX];
    if (settings_resolve_path(path, NULL, absolute) != STREW_OK)
        return FAIL(STREW_ERROR_IO, "cannot read settings from %.200s: %s", path,
                    strew_last_error());
    memcpy(file.folder, absolute, sizeof absolute);
    *strrchr(file.folder, '/') = '\0';
    TRY(config_init(&file.config));
    strew_status status = settings_file_read(absolute, file_value_take, &file);
    if (status == STREW_OK)
        config_merge(config, &file.config);
    config_release(&file.config);
    return status;
}

/* An empty variable counts as unset, as shells and container files make it hard to tell them apart.
 */
static const char *variable_read(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static strew_status user_file_load(strew_config *config, unsigned flags) {
    const char *named = flags & STREW_CONFIG_NO_ENVIRONMENT ? NULL : variable_read("STREW_CONFIG");
    if (named)
        return strew_config_load(config, named);
    char path[PATH_MAX];
    if (settings_xdg_path("XDG_CONFIG_HOME", ".config", "strew/settings.ini", path) &&
        access(path, F_OK) == 0)
        return strew_config_load(config, path);
    return STREW_OK;
}

static strew_status environment_load(strew_config *config) {
    for (size_t i = 0; i < settings_count; i++) {
        const char *name = settings_table[i].name;
        char variable[64];
        snprintf(variable, sizeof variable, "STREW_%s", name);
        for (char *letter = variable; *letter; letter++)
            if (*letter >= 'a' && *letter <= 'z')
                *letter -= 'a' - 'A';
        const char *value = variable_read(variable);
        if (!value)
            continue;
        strew_status status = config_assign(config, name, value, NULL, LAYER_ENVIRONMENT, variable);
        if (status != STREW_OK)
            return FAIL(status, "%s: %s", variable, strew_last_error());
    }
    return STREW_OK;
}

static strew_status config_fill(strew_config *config, unsigned flags) {
    TRY(config_init(config));
    if (!(flags & STREW_CONFIG_NO_FILE))
        TRY(user_file_load(config, flags));
    return flags & STREW_CONFIG_NO_ENVIRONMENT ? STREW_OK : environment_load(config);
}

strew_status strew_config_create(unsigned flags, strew_config **config) {
    if (!config)
        return REFUSE("strew_config_create needs a place for the config");
    *config = NULL;
    if (flags & ~(unsigned)(STREW_CONFIG_NO_FILE | STREW_CONFIG_NO_ENVIRONMENT))
        return REFUSE("flags = %#x holds bits that no STREW_CONFIG_* flag has", flags);
    strew_config *created = malloc(sizeof *created);
    if (!created)
        return FAIL_NO_MEMORY();
    strew_status status = config_fill(created, flags);
    if (status == STREW_OK)
        *config = created;
    else
        strew_config_destroy(created);
    return status;
}

void strew_config_destroy(strew_config *config) {
    if (config)
        config_release(config);
    free(config);
}

strew_status strew_config_set(strew_config *config, const char *name, const char *value) {
    if (!config || !name || !value)
        return REFUSE("strew_config_set needs a config, a name and a value, not NULL");
    return config_assign(config, name, value, NULL, LAYER_CODE, "code");
}

strew_status strew_config_get(const strew_config *config, const char *name, const char **value,
                              const char **origin) {
    if (!config || !name)
        return REFUSE("strew_config_get needs a config and a name, not NULL");
    const struct setting *setting;
    TRY(setting_find(name, &setting));
    struct origin *source = &config->sources[setting - settings_table];
    if (value)
        *value = setting_format(setting, &config->settings, source->number);
    if (origin)
        *origin = source->origin ? source->origin : "default";
    return STREW_OK;
}

void strew_config_set_logger(strew_config *config, strew_log_fn *log, void *user) {
    if (!config)
        return;
    config->settings.hooks.log = log;
    config->settings.hooks.log_user = user;
}

void strew_config_set_allocator(strew_config *config, strew_acquire_fn *acquire,
                                strew_release_fn *release, void *user) {
    if (!config)
        return;
    config->settings.hooks.acquire = acquire;
    config->settings.hooks.release = release;
    config->settings.hooks.allocator_user = user;
}

void strew_config_set_parallel_for(strew_config *config, strew_parallel_for_fn *parallel_for,
                                   void *user) {
    if (!config)
        return;
    config->settings.hooks.parallel_for = parallel_for;
    config->settings.hooks.parallel_for_user = user;
}

strew_status config_settings(const strew_config *config, struct settings *settings) {
    strew_config *standard = NULL;
    if (!config)
        TRY(strew_config_create(0, &standard));
    *settings = (config ? config : standard)->settings;
    strew_config_destroy(standard);
    return STREW_OK;
}

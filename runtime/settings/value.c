/* Values of settings, from text and back. Nothing here depends on the locale. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "runtime/base/error.h"
#include "runtime/settings/table.h"
#include "runtime/spelling/nearest.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define REFUSE(...) FAIL(STREW_ERROR_SETTING, __VA_ARGS__)

static const char BLANKS[] = " \t\r\n";
static const char *const LEVELS[] = {"off", "warning", "info", "debug"};

union value {
    bool flag;
    strew_log_level level;
    int64_t number;
    char text[PATH_MAX];
};

static void lower_case(char *text) {
    for (; *text; text++)
        if (*text >= 'A' && *text <= 'Z')
            *text += 'a' - 'A';
}

static int word_position(struct nearest *word, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (nearest_matches(word, words[i]))
            return (int)i;
    return -1;
}

static strew_status flag_parse(const char *text, bool *flag) {
    static const char *const words[] = {"off", "on", "no", "yes", "false", "true", "0", "1"};
    struct nearest nearest = {.word = text};
    int position = word_position(&nearest, words, COUNT_OF(words));
    if (position < 0)
        return REFUSE("give on or off%s", nearest_hint(&nearest));
    *flag = position % 2;
    return STREW_OK;
}

static strew_status level_parse(const char *text, strew_log_level *level) {
    struct nearest nearest = {.word = text};
    int position = word_position(&nearest, LEVELS, COUNT_OF(LEVELS));
    if (position < 0)
        return REFUSE("give off, warning, info or debug%s", nearest_hint(&nearest));
    *level = (strew_log_level)position;
    return STREW_OK;
}

/* Moves past the digits. False if there are none, or too many for an int64_t. */
static bool digits_read(const char **text, int64_t *number) {
    const char *start = *text;
    for (*number = 0; **text >= '0' && **text <= '9'; ++*text)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, **text - '0', number))
            return false;
    return *text > start;
}

static strew_status count_parse(const struct setting *setting, const char *text, int64_t *count) {
    int64_t most = setting->most ? setting->most : INT64_MAX;
    if (!digits_read(&text, count) || *text || *count > most)
        return REFUSE("give a whole number from 0 to %" PRId64 ", in digits alone", most);
    if (setting->multiple && *count % setting->multiple)
        return REFUSE("give a multiple of %" PRId64, setting->multiple);
    return STREW_OK;
}

/* As in coreutils: K and KiB are 1024, and KB is 1000. Zero for no such unit. */
static int64_t unit_bytes(const char *unit) {
    static const char prefixes[] = "kmgt";
    if (!*unit || strcmp(unit, "b") == 0)
        return 1;
    const char *prefix = strchr(prefixes, *unit++);
    int64_t base = !*unit || strcmp(unit, "ib") == 0 ? 1024 : strcmp(unit, "b") == 0 ? 1000 : 0;
    int64_t bytes = prefix ? base : 0;
    for (; prefix && prefix > prefixes; prefix--)
        bytes *= base;
    return bytes;
}

static strew_status bytes_parse(const char *text, int64_t *bytes) {
    int64_t whole, fraction = 0, scale = 1;
    bool valid = digits_read(&text, &whole);
    if (valid && *text == '.') {
        const char *start = ++text;
        valid = digits_read(&text, &fraction) && text - start <= 6;
        for (; valid && start < text; start++)
            scale *= 10;
    }
    int64_t unit = unit_bytes(text + strspn(text, BLANKS));
    if (!valid || unit == 0 || (unit == 1 && scale > 1) ||
        __builtin_mul_overflow(whole, unit, bytes) ||
        __builtin_add_overflow(*bytes, (fraction * unit + scale - 1) / scale, bytes))
        return REFUSE("give a size such as 4096, 512M or 1.5 GiB");
    return STREW_OK;
}

static strew_status list_append(char list[PATH_MAX], const char *separator, const char *item) {
    size_t length = strlen(list);
    size_t room = PATH_MAX - length;
    if ((size_t)snprintf(list + length, room, "%s%s", length ? separator : "", item) >= room)
        return REFUSE("it is longer than %d bytes", PATH_MAX - 1);
    return STREW_OK;
}

static char *trim(char *text) {
    text += strspn(text, BLANKS);
    for (size_t end = strlen(text); end > 0 && strchr(BLANKS, text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

static strew_status folders_parse(char *text, const char *base, char list[PATH_MAX]) {
    for (char *folder; (folder = strsep(&text, ":"));) {
        char path[PATH_MAX];
        folder = trim(folder);
        if (!*folder)
            continue;
        TRY(settings_resolve_path(folder, base, path));
        if (strchr(path, ':'))
            return REFUSE("%.200s holds a colon, which separates folders here", path);
        TRY(list_append(list, ":", path));
    }
    return STREW_OK;
}

/* A list of what is allowed, because each NVRTC release may add ways to change arithmetic. */
static bool option_allowed(struct nearest *option) {
    static const char *const whole[] = {"-lineinfo",
                                        "--generate-line-info",
                                        "-G",
                                        "--device-debug",
                                        "-w",
                                        "--disable-warnings",
                                        "--extra-device-vectorization",
                                        "--ptxas-options=-v"};
    static const char *const with_value[] = {
        "-D", "--maxrregcount=", "--dopt=", "--Ofast-compile=", "--split-compile="};
    for (size_t i = 0; i < COUNT_OF(with_value); i++) {
        size_t length = strlen(with_value[i]);
        if (strncmp(option->word, with_value[i], length) == 0 && option->word[length])
            return true;
    }
    return word_position(option, whole, COUNT_OF(whole)) >= 0;
}

static strew_status options_parse(char *text, char list[PATH_MAX]) {
    for (char *option; (option = strsep(&text, BLANKS));) {
        if (!*option)
            continue;
        struct nearest nearest = {.word = option};
        if (!option_allowed(&nearest))
            return REFUSE("%.100s is not known to keep results as they are; docs/settings.md "
                          "lists the options that are%s",
                          option, nearest_hint(&nearest));
        TRY(list_append(list, " ", option));
    }
    return STREW_OK;
}

static strew_status value_parse(const struct setting *setting, char *text, const char *base,
                                union value *value) {
    if (setting->type <= SETTING_WORD)
        lower_case(text);
    switch (setting->type) {
    case SETTING_FLAG:
        return flag_parse(text, &value->flag);
    case SETTING_LEVEL:
        return level_parse(text, &value->level);
    case SETTING_COUNT:
        return count_parse(setting, text, &value->number);
    case SETTING_BYTES:
        return bytes_parse(text, &value->number);
    case SETTING_FOLDERS:
        return folders_parse(text, base, value->text);
    case SETTING_OPTIONS:
        return options_parse(text, value->text);
    case SETTING_PATH:
    case SETTING_LIBRARY:
        if (setting->type == SETTING_PATH ? *text != '\0' : strchr(text, '/') != NULL)
            return settings_resolve_path(text, base, value->text);
        break;
    case SETTING_WORD:
        break;
    }
    return list_append(value->text, "", text);
}

static strew_status field_parse(const struct setting *setting, const char *text, const char *base,
                                void *field) {
    char copy[PATH_MAX] = "";
    union value value = {.text = ""};
    TRY(list_append(copy, "", text));
    TRY(value_parse(setting, trim(copy), base, &value));
    if (setting->type >= SETTING_WORD && strlen(value.text) >= setting->size)
        return REFUSE("it is longer than %zu bytes", setting->size - 1);
    memcpy(field, &value, setting->size);
    return STREW_OK;
}

strew_status setting_parse(const struct setting *setting, const char *value, const char *base,
                           struct settings *settings) {
    if (field_parse(setting, value, base, (char *)settings + setting->offset) != STREW_OK)
        return REFUSE("%s cannot be \"%.200s\": %s", setting->name, value, strew_last_error());
    return STREW_OK;
}

static const char *number_format(int64_t value, bool in_bytes, char text[SETTING_NUMBER_SIZE]) {
    static const char *const units[] = {"", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; in_bytes && value && value % 1024 == 0 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    snprintf(text, SETTING_NUMBER_SIZE, "%" PRId64 "%s", value, units[unit]);
    return text;
}

const char *setting_format(const struct setting *setting, const struct settings *settings,
                           char number[SETTING_NUMBER_SIZE]) {
    const void *field = (const char *)settings + setting->offset;
    switch (setting->type) {
    case SETTING_FLAG:
        return *(const bool *)field ? "on" : "off";
    case SETTING_LEVEL:
        return LEVELS[*(const strew_log_level *)field];
    case SETTING_COUNT:
    case SETTING_BYTES:
        return number_format(*(const int64_t *)field, setting->type == SETTING_BYTES, number);
    default:
        return field;
    }
}

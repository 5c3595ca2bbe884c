/* strew cache: looks into the kernel cache, and tidies it. */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>

#include "cli/command.h"
#include "cli/json.h"
#include "runtime/spelling/nearest.h"

enum shown { SHOW_NONE, SHOW_DAMAGED, SHOW_ALL };

struct survey {
    bool json;
    enum shown shown;
    uint64_t printed, damaged;
    uint64_t entries[2], bytes[2]; /* writable, read-only */
};

static void print_entry_json(const strew_cache_entry *entry, bool first) {
    json_print_string(first ? "\n  {\"path\": " : ",\n  {\"path\": ", entry->path);
    json_print_string(", \"label\": ", entry->label);
    json_print_string(", \"maker\": ", entry->maker);
    json_print_string(", \"damage\": ", entry->damage);
    printf(", \"bytes\": %" PRIu64 ", \"last_used\": %" PRId64 ", \"read_only\": %s}", entry->bytes,
           entry->last_used, entry->read_only ? "true" : "false");
}

static void print_entry(const strew_cache_entry *entry) {
    if (entry->damage) {
        printf("damaged: %s: %s\n", entry->path, entry->damage);
        return;
    }
    char date[32] = "";
    struct tm parts;
    if (localtime_r(&(time_t){entry->last_used}, &parts))
        strftime(date, sizeof date, "%Y-%m-%d %H:%M", &parts);
    printf("%s %9" PRIu64 "  %s  (%s%s)\n", date, entry->bytes,
           *entry->label ? entry->label : entry->path,
           *entry->maker ? entry->maker : "a later format", entry->read_only ? "; read-only" : "");
}

static void entry_visit(void *user, const strew_cache_entry *entry) {
    struct survey *survey = user;
    survey->entries[entry->read_only != 0]++;
    survey->bytes[entry->read_only != 0] += entry->bytes;
    survey->damaged += entry->damage != NULL;
    if (survey->shown < (entry->damage ? SHOW_DAMAGED : SHOW_ALL))
        return;
    if (survey->json)
        print_entry_json(entry, survey->printed++ == 0);
    else
        print_entry(entry);
}

static enum outcome print_entries(const strew_config *config, struct survey *survey) {
    if (survey->json)
        putchar('[');
    enum outcome outcome = outcome_of(strew_cache_list(config, entry_visit, survey));
    if (survey->json)
        puts(survey->printed ? "\n]" : "]");
    return outcome;
}

static enum outcome list(const strew_config *config, bool json) {
    return print_entries(config, &(struct survey){.json = json, .shown = SHOW_ALL});
}

static enum outcome verify(const strew_config *config, bool json) {
    struct survey survey = {.json = json, .shown = SHOW_DAMAGED};
    TRY(print_entries(config, &survey));
    uint64_t entries = survey.entries[0] + survey.entries[1];
    if (survey.damaged)
        return FAIL("damaged entries: %" PRIu64 " of %" PRIu64
                    "; `strew cache prune` removes those in cache_dir",
                    survey.damaged, entries);
    if (!json)
        printf("entries checked: %" PRIu64 "; none is damaged\n", entries);
    return DONE;
}

static enum outcome stats(const strew_config *config, bool json) {
    struct survey survey = {.shown = SHOW_NONE};
    const char *folder;
    TRY_STREW(strew_config_get(config, "cache_dir", &folder, NULL));
    TRY_STREW(strew_cache_list(config, entry_visit, &survey));
    const struct {
        const char *name;
        uint64_t value;
    } rows[] = {{"entries", survey.entries[0]},
                {"bytes", survey.bytes[0]},
                {"read_only_entries", survey.entries[1]},
                {"read_only_bytes", survey.bytes[1]},
                {"damaged", survey.damaged}};
    if (json)
        json_print_string("{\"cache_dir\": ", folder);
    else
        printf("%-17s  %s", "cache_dir", folder);
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        printf(json ? ", \"%s\": %" PRIu64 : "\n%-17s  %" PRIu64, rows[i].name, rows[i].value);
    puts(json ? "}" : "");
    return DONE;
}

static enum outcome print_removed(strew_status (*sweep)(const strew_config *, uint64_t *,
                                                        uint64_t *),
                                  const strew_config *config, bool json) {
    uint64_t entries = 0, bytes = 0;
    enum outcome outcome = outcome_of(sweep(config, &entries, &bytes));
    printf(json ? "{\"removed_entries\": %" PRIu64 ", \"removed_bytes\": %" PRIu64 "}\n"
                : "entries removed: %" PRIu64 " (%" PRIu64 " bytes)\n",
           entries, bytes);
    return outcome;
}

static enum outcome prune(const strew_config *config, bool json) {
    return print_removed(strew_cache_prune, config, json);
}

static enum outcome clear(const strew_config *config, bool json) {
    return print_removed(strew_cache_clear, config, json);
}

static enum outcome cache(const struct arguments *arguments) {
    static const struct {
        const char *name;
        enum outcome (*run)(const strew_config *config, bool json);
    } actions[] = {
        {"list", list}, {"stats", stats}, {"verify", verify}, {"prune", prune}, {"clear", clear}};
    if (arguments->word_count > 1)
        return MISUSE("\"%s\" is one word too many; name a folder with --set cache_dir=FOLDER",
                      arguments->words[1]);
    struct nearest nearest = {.word = arguments->word_count ? arguments->words[0] : ""};
    for (size_t i = 0; i < sizeof actions / sizeof *actions; i++)
        if (nearest_matches(&nearest, actions[i].name))
            return actions[i].run(arguments->config, flag_value(arguments, "json") != NULL);
    return MISUSE("cache takes one of list, stats, verify, prune and clear%s",
                  nearest_hint(&nearest));
}

const struct command cache_command = {
    .name = "cache",
    .synopsis = "list|stats|verify|prune|clear [--json]",
    .summary = "Look into the kernel cache, or tidy it.",
    .details =
        "  list    every entry, least recently used first\n"
        "  stats   how many entries and bytes there are\n"
        "  verify  the damaged entries; exits with 1 if there are any\n"
        "  prune   remove damaged entries, stale temporary files and what exceeds the bounds\n"
        "  clear   remove every entry\n\n"
        "The last two change only cache_dir, and in it only strew's own files.",
    .flags = {JSON_FLAG},
    .run = cache,
};

#include "runtime/jit/kernel.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "runtime/base/error.h"

/* The key names the architecture asked for, not the one compiled for: only NVRTC knows that. */
strew_status kernel_retarget(struct kernel *kernel, int sm, const struct settings *settings) {
    const struct kernel_spec *spec = kernel->spec;
    const struct source *source = &kernel->source;
    kernel->target.sm = sm;
    snprintf(kernel->label, sizeof kernel->label, "%s%s%s for sm_%d", spec->name,
             *spec->defines ? " " : "", spec->defines, sm);
    struct text key = {0};
    text_append(&key, "kernel %s\noptions %s %s\n", kernel->label, COMPILE_OPTIONS,
                settings->nvrtc_options);
    for (int i = 0; i < source->count; i++) {
        char digest[CACHE_DIGEST_SIZE];
        cache_digest(source->texts[i], strlen(source->texts[i]), digest);
        text_append(&key, "template %s %s\n", source->names[i], digest);
    }
    text_append(&key, "%s", source->main);
    free(kernel->key);
    kernel->key = NULL;
    return text_finish(&key, &kernel->key);
}

strew_status kernel_init(struct kernel *kernel, const struct kernel_spec *spec,
                         struct jit_target target, const struct settings *settings) {
    kernel->spec = spec;
    kernel->target = target;
    kernel->key = NULL;
    TRY(source_gather(spec, settings->template_dir, &kernel->source));
    if (strlen(spec->defines) + 1 == sizeof spec->defines) /* so they may have been cut short */
        return FAIL(STREW_ERROR_COMPILER, "the kernel %s has too many defines", spec->name);
    return kernel_retarget(kernel, target.sm, settings);
}

void kernel_release(struct kernel *kernel) {
    source_release(&kernel->source);
    free(kernel->key);
}

static bool text_save(const char *path, const struct text *text) {
    errno = ENOMEM;
    FILE *file = text->failed ? NULL : fopen(path, "we");
    if (!file)
        return false;
    bool written = fwrite(text->chars, 1, text->length, file) == text->length;
    return fclose(file) == 0 && written;
}

void kernel_dump(const struct kernel *kernel, const struct settings *settings) {
    char digest[CACHE_DIGEST_SIZE], path[PATH_MAX + NAME_MAX];
    cache_digest(kernel->key, strlen(kernel->key), digest);
    snprintf(path, sizeof path, "%s/%s-%.12s.cu", settings->dump_dir,
             spec_entry_point(kernel->spec).chars + strlen("strew_"), digest);
    struct text text = {0};
    text_append(&text, "// %s\n// %s %s\n", kernel->label, COMPILE_OPTIONS,
                settings->nvrtc_options);
    source_flatten(&kernel->source, &text);
    mkdir(settings->dump_dir, 0777); /* if this mattered, saving fails too */
    if (!text_save(path, &text))
        log_line(settings, STREW_LOG_WARNING, "cannot write %s: %s", path, strerror(errno));
    free(text.chars);
}

struct wish {
    int driver_version;
    const char *fingerprint;
};

/* A maker reads "nvrtc 13.0 cubin <fingerprint>". */
static bool maker_accept(const void *user, const char *maker, bool read_only) {
    const struct wish *wish = user;
    unsigned major, minor;
    char form[8], fingerprint[CACHE_DIGEST_SIZE];
    if (sscanf(maker, "nvrtc %3u.%2u %7s %32s", &major, &minor, form, fingerprint) != 4)
        return false;
    int version = (int)(1000 * major + 10 * minor);
    return driver_follows(wish->driver_version, version, strcmp(form, "ptx") == 0) &&
           (read_only || !wish->fingerprint || strcmp(fingerprint, wish->fingerprint) == 0);
}

bool kernel_fetch(const struct kernel *kernel, const struct cache *cache, const char *fingerprint,
                  struct kernel_image *image) {
    struct wish wish = {kernel->target.driver_version, fingerprint};
    struct cache_query query = {kernel->key, maker_accept, &wish};
    image->from_cache = cache_get(cache, &query, &image->bytes, &image->size);
    return image->from_cache;
}

bool kernel_store(const struct kernel *kernel, const struct cache *cache,
                  struct provenance provenance, const struct kernel_image *image) {
    char maker[96];
    snprintf(maker, sizeof maker, "nvrtc %d.%d %s %s", VERSION_PARTS(provenance.version),
             provenance.ptx ? "ptx" : "cubin", provenance.fingerprint);
    return cache_put(cache, kernel->key, maker, image->bytes, image->size);
}

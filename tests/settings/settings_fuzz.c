/* Any file is refused with a message that names it, or gives values that read back as themselves.
 */
#include <string.h>

#include "runtime/settings/file.h"
#include "runtime/settings/table.h"
#include "tests/support/require.h"

static strew_status pair_check(void *user, const char *name, const char *value,
                               const char *origin) {
    (void)user;
    static struct settings first, second;
    const struct setting *setting;
    strew_status status = setting_find(name, &setting);
    if (status == STREW_OK)
        status = setting_parse(setting, value, "/base", &first);
    if (status != STREW_OK)
        return status;
    char number[SETTING_NUMBER_SIZE];
    const char *shown = setting_format(setting, &first, number);
    REQUIRE_OK(setting_parse(setting, shown, "/elsewhere", &second));
    REQUIRE(memcmp((char *)&first + setting->offset, (char *)&second + setting->offset,
                   setting->size) == 0,
            "%s: %s", origin, shown);
    return STREW_OK;
}

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size) {
    if (settings_file_parse("fuzz.ini", bytes, size, pair_check, NULL) != STREW_OK)
        REQUIRE(strstr(strew_last_error(), "fuzz.ini"), "%s", strew_last_error());
    return 0;
}

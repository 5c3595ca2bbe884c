#include "cli/npy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/layout.h"

static const char magic[6] = "\x93NUMPY";

/* Only records, which are refused anyway, make headers of over a kilobyte. */
enum { MAX_HEADER_BYTES = 1 << 20 };

static enum outcome read_exactly(FILE *file, void *to, size_t bytes) {
    if (fread(to, 1, bytes, file) == bytes)
        return DONE;
    return ferror(file) ? FAIL("%s", strerror(errno)) : FAIL("it is truncated within its header");
}

static enum outcome read_magic(FILE *file) {
    char start[sizeof magic] = "";
    size_t length = fread(start, 1, sizeof start, file);
    if (ferror(file))
        return FAIL("%s", strerror(errno));
    if (length == 0)
        return FAIL("it is empty, not a .npy file");
    if (memcmp(start, "PK\3\4", 4) == 0)
        return FAIL("it is a zip archive, such as .npz; extract the .npy file from it");
    if (memcmp(start, magic, length) != 0)
        return FAIL("it is not a .npy file, as numpy.save writes them");
    return DONE;
}

static enum outcome read_header(FILE *file, struct npy_header *header) {
    unsigned char version[2];
    unsigned char field[4] = {0};
    TRY(read_magic(file));
    TRY(read_exactly(file, version, sizeof version));
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return FAIL("it has .npy version %d.%d; only 1.0, 2.0 and 3.0 are known", version[0],
                    version[1]);
    TRY(read_exactly(file, field, version[0] == 1 ? 2 : 4));
    size_t length = field[0] | field[1] << 8 | field[2] << 16 | (size_t)field[3] << 24;
    if (length > MAX_HEADER_BYTES)
        return FAIL("its header is too large: it claims %zu bytes", length);

    char *text = calloc(length + 1, 1);
    if (!text)
        return FAIL_NO_MEMORY();
    enum outcome outcome = read_exactly(file, text, length);
    if (outcome == DONE)
        outcome = npy_header_parse(text, header);
    free(text);
    return outcome;
}

static enum outcome describe(struct npy_array *array) {
    const struct npy_header *header = &array->header;
    int64_t size = (int64_t)strew_dtype_size(header->dtype);
    int64_t bytes = size;
    for (int i = 0; i < header->rank; i++) {
        int axis = header->fortran_order ? i : header->rank - 1 - i;
        array->strides[axis] = bytes / size;
        if (header->shape[axis] && __builtin_mul_overflow(bytes, header->shape[axis], &bytes))
            return FAIL("its shape is too large: it passes 2^63 bytes");
    }
    array->tensor = (strew_tensor){.dtype = header->dtype,
                                   .rank = header->rank,
                                   .shape = header->shape,
                                   .strides = array->strides};
    return DONE;
}

static enum outcome fail_truncated(size_t needed, size_t found) {
    return FAIL("it is truncated: its shape needs %zu bytes of data, and it has %zu", needed,
                found);
}

/* A pipe's length is unknown, so its buffer grows only as data arrives. */
static enum outcome read_data(FILE *file, size_t bytes, void **data) {
    size_t capacity = 1 << 16;
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode)) {
        capacity = (size_t)(status.st_size - ftello(file));
        if (capacity < bytes)
            return fail_truncated(bytes, capacity);
    }
    for (size_t found = 0; found < bytes; capacity *= 2) {
        capacity = capacity < bytes ? capacity : bytes;
        char *grown = realloc(*data, capacity);
        if (!grown)
            return FAIL("its %zu bytes do not fit in memory", bytes);
        *data = grown;
        found += fread(grown + found, 1, capacity - found, file);
        if (found < capacity)
            return ferror(file) ? FAIL("%s", strerror(errno)) : fail_truncated(bytes, found);
    }
    if (fgetc(file) != EOF)
        return FAIL("it is longer than the %zu bytes of data that its shape needs; save one array "
                    "to a file",
                    bytes);
    return DONE;
}

static void swap_bytes(unsigned char *data, size_t bytes, size_t word) {
    for (size_t start = 0; start < bytes; start += word)
        for (size_t low = start, high = start + word - 1; low < high; low++, high--) {
            unsigned char byte = data[low];
            data[low] = data[high];
            data[high] = byte;
        }
}

enum outcome npy_read(FILE *file, struct npy_array *array) {
    TRY(read_header(file, &array->header));
    TRY(describe(array));
    strew_dtype dtype = array->tensor.dtype;
    size_t bytes = layout_span(&array->tensor).bytes;
    TRY(read_data(file, bytes, &array->tensor.data));

    unsigned char *data = array->tensor.data;
    size_t parts = dtype == STREW_C64 || dtype == STREW_C128 ? 2 : 1;
    if (array->header.swapped)
        swap_bytes(data, bytes, strew_dtype_size(dtype) / parts);
    /* NumPy takes any byte but 0 for true, and strew only 1. */
    for (size_t i = 0; dtype == STREW_BOOL && i < bytes; i++)
        data[i] = data[i] != 0;
    return DONE;
}

enum outcome npy_load(const char *path, struct npy_array *array) {
    bool is_standard = strcmp(path, "-") == 0;
    FILE *file = is_standard ? stdin : fopen(path, "rb");
    if (!file)
        return FAIL("cannot read %s: %s", path, strerror(errno));
    enum outcome outcome = npy_read(file, array);
    if (!is_standard)
        fclose(file);
    return outcome == DONE
               ? DONE
               : FAIL("cannot read %s: %s", is_standard ? "standard input" : path, message_get());
}

void npy_release(struct npy_array *array) {
    free(array->tensor.data);
    array->tensor.data = NULL;
}

enum outcome npy_write(FILE *file, const strew_tensor *tensor) {
    enum { PREFIX_BYTES = sizeof magic + 4, DATA_ALIGNMENT = 64 };
    char text[NPY_HEADER_CAPACITY];
    TRY(npy_header_format(tensor, text));
    int data_start = (PREFIX_BYTES + (int)strlen(text)) / DATA_ALIGNMENT * DATA_ALIGNMENT;
    int length = data_start + DATA_ALIGNMENT - PREFIX_BYTES;
    fwrite(magic, 1, sizeof magic, file);
    fwrite((unsigned char[]){1, 0, length & 0xff, length >> 8}, 1, 4, file);
    fprintf(file, "%-*s\n", length - 1, text);
    size_t bytes = layout_span(tensor).bytes;
    if (bytes > 0)
        fwrite(tensor->data, 1, bytes, file);
    return DONE;
}

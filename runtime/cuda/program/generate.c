#include "runtime/cuda/program/generate.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "runtime/base/error.h"
#include "runtime/cuda/program/expression.h"

#define WRITE(...) text_append(&writer->text, __VA_ARGS__)

#define EACH_TERM(term, program, wanted)                                                           \
    for (const struct term *term = (program)->terms + 1;                                           \
         term < (program)->terms + (program)->term_count; term++)                                  \
        if (term->kind == (wanted))

static int number_of(const struct writer *writer, const struct term *term) {
    return (int)(term - writer->program->terms);
}

static int count_totals(const struct program *program) {
    int count = 0;
    EACH_TERM (term, program, TERM_TOTAL)
        count += term_varies(term);
    return count;
}

/* One that fills the card several times over waits for memory, not for its launch. */
static bool is_long_stream(const struct program *program) {
    enum { LONG_ROW = 128, MANY = 1 << 18 }; /* in vectors */
    int64_t row = program->extent[program->rank - 1] / program->lanes, rows = 1;
    for (int axis = 0; axis < program->rank - 1; axis++)
        rows *= program->extent[axis];
    return !program->reduces && !program_adds(program) && !program->is_wide && rows > 1 &&
           program->lanes == program->most_lanes && row >= LONG_ROW && rows * row >= MANY;
}

/* A thread's work on indices should serve a few columns. Where groups have only an entry or two,
 * more columns are its only way to have several loads on their way. */
int program_pack(const struct program *program) {
    enum { FULL_VECTOR = 4, MANY_VECTORS = 8, SHORT_GROUP = 3, LONG_PACK = 16 };
    if (program->reduces == REDUCES_ROWS ||
        program->extent[program->rank - 1] / program->lanes < MANY_VECTORS)
        return program->lanes;
    bool has_short_groups =
        program->reduces == REDUCES_GROUPS && program->entries <= SHORT_GROUP * program->extent[0];
    if (has_short_groups && program->lanes >= FULL_VECTOR && count_totals(program) == 1)
        return LONG_PACK;
    if (is_long_stream(program))
        return 2 * program->lanes;
    int wanted = program->reduces ? FULL_VECTOR : program->most_lanes;
    return program->is_wide || program->lanes >= wanted ? program->lanes : wanted;
}

static int lanes_of(const struct program *program, const struct term *total) {
    return term_varies(total) || (total->kind == TERM_TOTAL && program->reduces == REDUCES_ROWS)
               ? program_pack(program)
               : 1;
}

size_t program_totals_bytes(const struct program *program) {
    size_t bytes = 0;
    EACH_TERM (term, program, TERM_TOTAL)
        bytes += (strew_dtype_size(term->type) * (size_t)lanes_of(program, term) + 7) / 8 * 8;
    return bytes < 16 ? bytes : (bytes + 15) / 16 * 16;
}

static int totals_alignment(const struct program *program) {
    return program_totals_bytes(program) < 16 ? 8 : 16;
}

bool program_adds(const struct program *program) {
    EACH_TERM (term, program, TERM_ADD)
        return true;
    return false;
}

static void declare_total(struct writer *writer, const struct term *term, int indent) {
    static const char *const names[] = {[STREW_SUM] = "Sum",
                                        [STREW_PROD] = "Product",
                                        [STREW_MIN] = "Minimum",
                                        [STREW_MAX] = "Maximum"};
    WRITE("%*s%s<Lanes<%s, %d>> total%d;\n", indent, "", names[term->reduce],
          strew_dtype_name(term->type), lanes_of(writer->program, term), number_of(writer, term));
}

/* All of them, or those of one stage of the load. */
static void write_steps(struct writer *writer, int begin, int end, unsigned stage) {
    int indent = stage ? 12 : 8;
    const struct program *program = writer->program;
    for (const int *step = program->steps + begin; step < program->steps + end; step++) {
        const struct term *term = &program->terms[abs(*step)];
        if (stage && !(writer->stages[abs(*step)] & stage)) {
            step = program->steps + program_step_end(program, (int)(step - program->steps));
        } else if (*step < 0) {
            int depth = (int)term->detail;
            declare_total(writer, term, indent);
            bool is_short = program->terms[term->args[1]].kind == TERM_CONSTANT;
            WRITE("#pragma unroll %d\n%*sfor (const Integer step%d : Steps(",
                  depth > is_short ? 1 : 8, indent, "", depth);
            write_value(writer, term->args[1]);
            WRITE(")) {\n");
            indent += 4;
        } else if (term->kind == TERM_LOOP) {
            WRITE("%*stotal%d.join(", indent, "", *step);
            write_value(writer, term->args[0]);
            indent -= 4;
            WRITE(");\n%*s}\n", indent, "");
        } else if (writer->is_named[*step]) {
            WRITE("%*s", indent, "");
            if (term->kind != TERM_STORE && term->kind != TERM_ADD) {
                WRITE("const auto ");
                write_name(writer, *step);
                WRITE(" = ");
            }
            write_definition(writer, *step);
            WRITE(";\n");
        }
    }
}

static void write_list(struct writer *writer, const char *name, struct list list) {
    WRITE("using %s = List<%s, %d>;\n", name, list.dtype ? strew_dtype_name(list.dtype) : "void",
          list.word);
}

static void write_totals(struct writer *writer) {
    WRITE("struct alignas(%d) Totals {\n", totals_alignment(writer->program));
    EACH_TERM (term, writer->program, TERM_TOTAL)
        declare_total(writer, term, 4);
    WRITE("\n    template <class Visit> void with(const Totals &other, Visit visit) {\n");
    EACH_TERM (term, writer->program, TERM_TOTAL)
        WRITE("        visit(total%d, other.total%d);\n", number_of(writer, term),
              number_of(writer, term));
    WRITE("    }\n};\n\n");
}

static int byte_alignment_of(const struct program *program, int64_t array) {
    int alignment = program->lanes;
    for (const struct term *term = program->terms; term < program->terms + program->term_count;
         term++)
        if (term->byte_alignment && term->detail == array && term->byte_alignment < alignment)
            alignment = term->byte_alignment;
    return alignment;
}

static void write_arrays(struct writer *writer) {
    const struct program *program = writer->program;
    bool is_written[MOST_WORDS] = {false};
    for (const struct term *term = program->terms; term < program->terms + program->term_count;
         term++) {
        if ((term->kind == TERM_LOAD || term->kind == TERM_STORE) && !is_written[term->detail]) {
            int alignment = byte_alignment_of(program, term->detail);
            WRITE("        const Array<%s", element_name(term));
            if (alignment < program->lanes)
                WRITE(", %d", alignment);
            WRITE("> array%d = words[%d];\n", (int)term->detail, (int)term->detail);
            is_written[term->detail] = true;
        }
    }
}

#define EACH_FOUND(number, writer)                                                                 \
    for (int number = 1; number < (writer)->program->term_count; number++)                         \
        if ((writer)->stages[number] & IS_FOUND)

/* A term between two pieces of text. */
static void write_amid(struct writer *writer, const char *before, int number, const char *after) {
    WRITE("%s", before);
    write_value(writer, number);
    WRITE("%s", after);
}

static const char *scalar_type(const struct term *term) {
    return term->type == STREW_I64   ? "Integer "
           : term->type == STREW_F32 ? "Lanes<f32, 1> "
                                     : "Lanes<f64, 1> ";
}

static void write_found_type(struct writer *writer) {
    WRITE("struct Found {\n");
    EACH_FOUND (number, writer) {
        const struct term *term = &writer->program->terms[number];
        WRITE("    ");
        write_amid(writer,
                   term->kind == TERM_ENTRY || term->kind == TERM_PLACE || term->kind == TERM_REPORT
                       ? "Short "
                       : scalar_type(term),
                   number, ";\n");
    }
    WRITE("};\n\n");
}

static void write_find(struct writer *writer) {
    int count = 0;
    WRITE("        const auto find = [&](Integer entry) {\n");
    write_steps(writer, writer->program->load_begin, writer->program->store_begin, IN_FIND);
    WRITE("            return Found{");
    EACH_FOUND (number, writer)
        write_amid(writer, count++ ? ", " : "", number, "");
    WRITE("};\n        };\n        const Totals totals = part.reduce(find, [&](Found found) {\n");
    EACH_FOUND (number, writer) {
        WRITE("            const ");
        write_amid(writer, scalar_type(&writer->program->terms[number]), number, " = ");
        write_amid(writer, "found.", number, ";\n");
    }
}

static void write_load(struct writer *writer) {
    const struct program *program = writer->program;
    const char *separator = "";
    if (program_has_groups(program))
        write_find(writer);
    else
        WRITE("        const Totals totals = part.reduce([&](Column column) {\n");
    write_steps(writer, program->load_begin, program->store_begin, IN_LOAD);
    WRITE("            return Totals{");
    EACH_TERM (term, program, TERM_TOTAL) {
        WRITE("%s", separator);
        write_value(writer, term->args[0]);
        separator = ", ";
    }
    WRITE("};\n        });\n        if (!part.stores)\n            return;\n");
}

static void write_formula(struct writer *writer) {
    const struct program *program = writer->program;
    WRITE("// Generated from one pass of a formula.\n#pragma nv_diag_suppress "
          "declared_but_not_referenced\n\nnamespace formula {\n\n");
    write_list(writer, "Length", program->length);
    if (program_has_groups(program)) {
        write_list(writer, "Offsets", program->offsets);
        write_list(writer, "Order", program->order);
    }
    WRITE("\n");
    if (program_has_groups(program))
        write_found_type(writer);
    if (program->reduces)
        write_totals(writer);
    WRITE("struct Formula {\n    static constexpr bool adds = %s;\n    const Words &words;\n    "
          "Indices indices;\n",
          program_adds(program) ? "true" : "false");
    EACH_TERM (term, program, TERM_ADD)
        WRITE("    Adder<%s> adder%d;\n", element_name(term), number_of(writer, term));
    WRITE("\n    %s {\n",
          program->reduces ? "template <class Part> void run(const Point &point, const Part &part)"
                           : "void run(const Point &point)");
    write_arrays(writer);
    if (program->reduces != REDUCES_ROWS)
        WRITE("        const Column column = point.column();\n");
    write_steps(writer, 0, program->load_begin, 0);
    if (program->reduces)
        write_load(writer);
    write_steps(writer, program->store_begin, program->step_count, 0);
    WRITE("    }\n};\n\n} // namespace formula\n");
}

/* Told how many threads should share a multiprocessor, the compiler spends their registers on
 * starting loads early. */
unsigned program_resident_threads(const struct program *program) {
    enum { FEW_TOTAL_BYTES = 48, FEW_STEPS = 160, MANY_STEPS = 600 };
    return program->step_count > MANY_STEPS ? 256
           : program_totals_bytes(program) > FEW_TOTAL_BYTES || program->step_count > FEW_STEPS
               ? 640
               : 1024;
}

strew_status program_spec(const struct program *program, int kernel, struct kernel_spec *spec) {
    const struct rules_argument *rules = &program->rules;
    struct writer writer;
    char *source = NULL, digits[40];
    writer_start(&writer, program);
    write_formula(&writer);
    TRY(text_finish(&writer.text, &source));
    *spec = (struct kernel_spec){.formula = source,
                                 .name = kernel                        ? "formula/runs"
                                         : program_has_groups(program) ? "formula/groups"
                                         : program->reduces            ? "formula/rows"
                                                                       : "formula/each"};
    XXH128_hash_t hash = XXH3_128bits(source, strlen(source));
    snprintf(digits, sizeof digits, "0x%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    spec_define(spec, "FORMULA", digits);
    spec_define_number(spec, "OFFSET_BITS", program->is_wide ? 64 : 32);
    spec_define_number(spec, "RANK", (unsigned)program->rank);
    spec_define_number(spec, "LANES", (unsigned)program_pack(program));
    spec_define_number(spec, "PIECES", (unsigned)(program_pack(program) / program->lanes));
    spec_define_number(spec, "RESIDENT", program_resident_threads(program));
    spec_define_number(spec, "WORDS", (unsigned)program->word_count);
    spec_define_number(spec, "OUTSIDE", (unsigned)rules->outside);
    spec_define_number(spec, "PLAIN_RULES",
                       !rules->base && !rules->pads_u64 && !rules->pads_others);
    if (program_has_groups(program))
        spec_define_number(spec, "ONE_GROUP", program->reduces == REDUCES_ONE_GROUP);
    return STREW_OK;
}

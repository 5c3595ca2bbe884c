#include "tests/formula/derivatives/state.h"

#include <string.h>

#include "tests/support/require.h"

static size_t bytes_of(const struct variable *variable) {
    return variable->dtype
               ? (size_t)shape_count(variable->shape) * strew_dtype_size(variable->dtype)
               : 0;
}

static double noise(struct rng *rng) {
    return 2 * rng_fraction(rng) - 1;
}

static struct variable variable_of(const struct name *name, struct rng *rng) {
    struct variable variable = {.name = name->value.text};
    if (name->role == ROLE_NUMBER) {
        struct cell cell = name->value.cells[0];
        variable.number =
            name->value.type == WHOLE ? strew_int(cell.whole) : strew_float(cell.real);
        return variable;
    }
    bool is_real = type_of(name->blocks[0].dtype) >= SINGLE;
    variable.dtype = is_real ? STREW_F64 : name->blocks[0].dtype;
    variable.shape = name->blocks[0].shape;
    variable.is_groups = name->role == ROLE_GROUPS;
    variable.destinations = name->extent;
    variable.table_count = name->role == ROLE_TABLES ? name->block_count : 0;
    for (int i = 0; i < variable.table_count; i++) {
        variable.lengths[i] = name->blocks[i].shape.shape[0];
        variable.shape.shape[0] += i ? variable.lengths[i] : 0;
    }
    char *next = variable.elements = arena_take(bytes_of(&variable), 1);
    for (int i = 0; i < name->block_count; i++) {
        strew_tensor tensor = block_tensor(&name->blocks[i], name->blocks[i].bytes);
        FOR_EACH_POINT(point, &tensor) {
            struct cell cell = cell_load(tensor.dtype, point_element(&tensor, point.at));
            cell.real = fmod(isfinite(cell.real) ? cell.real : 0, 4) + noise(rng) / 16;
            cell_store(variable.dtype, next, cell);
            next += strew_dtype_size(variable.dtype);
        }
    }
    return variable;
}

struct state *state_of_trial(const struct trial *trial, struct rng *rng) {
    struct state *state = arena_take(1, sizeof *state);
    state->options = trial->options;
    for (int i = 0; i < trial->name_count; i++)
        if (trial->names[i].role != ROLE_TEMPORARY)
            state->variables[state->count++] = variable_of(&trial->names[i], rng);
    return state;
}

struct state *state_copy(const struct state *state) {
    struct state *copy = memcpy(arena_take(1, sizeof *copy), state, sizeof *copy);
    for (struct variable *own = copy->variables; own < copy->variables + copy->count; own++)
        if (own->dtype)
            own->elements = memcpy(arena_take(bytes_of(own), 1), own->elements, bytes_of(own));
    return copy;
}

struct variable *state_find(const struct state *state, const char *name) {
    for (int i = 0; i < state->count; i++)
        if (strcmp(state->variables[i].name, name) == 0)
            return (struct variable *)&state->variables[i];
    return NULL;
}

struct variable *state_add_noise(struct state *state, const char *name, struct shape shape,
                                 struct rng *rng) {
    if (state_find(state, name))
        return state_find(state, name);
    double *values = arena_take((size_t)shape_count(shape), sizeof *values);
    for (int64_t i = 0; i < shape_count(shape); i++)
        values[i] = noise(rng);
    state->variables[state->count] =
        (struct variable){name, .dtype = STREW_F64, .shape = shape, .elements = values};
    return &state->variables[state->count++];
}

/* What one variable has on the device. */
struct placed {
    char *memory;
    strew_tensor tensors[MAX_TABLES];
    struct shape shapes[MAX_TABLES];
    strew_groups *groups;
};

static strew_binding place(const struct state *state, const struct variable *variable,
                           const struct rig *rig, struct placed *placed) {
    if (!variable->dtype)
        return (strew_binding){variable->name, .number = variable->number};
    char *next = placed->memory = rig_upload(rig, variable->elements, bytes_of(variable));
    for (int i = 0; i == 0 || i < variable->table_count; i++) {
        struct shape *shape = &placed->shapes[i];
        *shape = variable->shape;
        shape->shape[0] = variable->table_count ? variable->lengths[i] : shape->shape[0];
        placed->tensors[i] = (strew_tensor){next, .dtype = variable->dtype, .rank = shape->rank,
                                            .shape = shape->shape};
        next += shape_count(*shape)
                    ? (size_t)shape_count(*shape) * strew_dtype_size(variable->dtype)
                    : 0;
    }
    if (!variable->is_groups)
        return (strew_binding){variable->name, .tensor = placed->tensors,
                               .table_count = (size_t)variable->table_count};
    REQUIRE_OK(strew_groups_create(rig->stream, placed->tensors, variable->destinations,
                                   &state->options.index, &placed->groups));
    strew_status status = strew_stream_sync(rig->stream);
    REQUIRE(status == STREW_OK || status == STREW_ERROR_INDEX, "%s", strew_last_error());
    return (strew_binding){variable->name, .groups = placed->groups};
}

struct state *state_on_device(const struct state *state, const struct rig *rig,
                              strew_status (*use)(const strew_binding *, void *), void *context) {
    struct state *after = state_copy(state);
    struct placed *placed = arena_take((size_t)state->count, sizeof *placed);
    strew_binding *bindings = arena_take((size_t)state->count + 1, sizeof *bindings);
    for (int i = 0; i < state->count; i++)
        bindings[i] = place(state, &state->variables[i], rig, &placed[i]);
    bool ran = use(bindings, context) == STREW_OK && strew_stream_sync(rig->stream) == STREW_OK;
    for (int i = 0; i < state->count; i++) {
        if (ran && after->variables[i].dtype)
            rig_download(rig, after->variables[i].elements, placed[i].memory,
                         bytes_of(&after->variables[i]));
        strew_groups_destroy(placed[i].groups);
        strew_free(rig->runtime, placed[i].memory);
    }
    return ran ? after : NULL;
}

struct running {
    strew_stream *stream;
    const strew_formula *formula;
    const strew_formula_options *options;
};

static strew_status run_formula(const strew_binding *bindings, void *context) {
    const struct running *running = context;
    return strew_formula_run(running->stream, running->formula, bindings, running->options);
}

struct state *state_after(const struct state *state, const struct rig *rig,
                          const strew_formula *formula) {
    return state_on_device(state, rig, run_formula,
                           &(struct running){rig->stream, formula, &state->options});
}

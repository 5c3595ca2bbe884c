#include "python/core/invocation.h"

#include "python/core/results.h"

static const struct signature signatures[] = {
    [STREW_GATHER] = {"gather", BY_GATHERS, 3, {DATA, INDEX, AXIS}},
    [STREW_GATHER_ELEMENTS] = {"gather_elements", BY_GATHERS, 3, {DATA, INDEX, AXIS}},
    [STREW_GATHER_ND] = {"gather_nd", BY_GATHERS, 3, {DATA, INDEX, BATCH_DIMS}},
    [STREW_SCATTER] = {"scatter", BY_SCATTERS, 4, {DATA, INDEX, UPDATES, AXIS}},
    [STREW_SCATTER_ELEMENTS] = {"scatter_elements", BY_SCATTERS, 4, {DATA, INDEX, UPDATES, AXIS}},
    [STREW_SCATTER_ND] = {"scatter_nd", BY_SCATTERS, 4, {DATA, INDEX, UPDATES, BATCH_DIMS}},
    [STREW_SOFTMAX] = {"softmax", BY_SOFTMAXES, 3, {UPDATES, INDEX, AXIS}},
    [STREW_LOG_SOFTMAX] = {"log_softmax", BY_SOFTMAXES, 3, {UPDATES, INDEX, AXIS}},
    [STREW_LOGSUMEXP] = {"logsumexp", BY_SOFTMAXES, 3, {UPDATES, INDEX, AXIS}},
};

static bool refuse(const struct invocation *invocation, const char *fault) {
    return PyErr_Format(PyExc_TypeError, "%s() %s", signatures[invocation->call.op].name, fault);
}

static bool check_operands(const struct invocation *invocation) {
    PyObject *const *values = invocation->arguments.values;
    enum taken_by family = signatures[invocation->call.op].family;
    if (!values[INDEX] && !values[OFFSETS])
        return refuse(invocation, "needs an index");
    if (!values[family == BY_GATHERS ? DATA : UPDATES])
        return refuse(invocation, family == BY_GATHERS ? "needs data" : "needs updates");
    if (invocation->pass == BACKWARD)
        return values[GRAD_OUT] || refuse(invocation, "needs grad_out to run backward");
    if (family == BY_SCATTERS && !values[SHAPE] == !(values[DATA] || values[OUT]))
        return refuse(invocation, "needs data or out, or else a shape");
    return !values[DTYPE] || !values[OUT] || refuse(invocation, "takes dtype or out, not both");
}

static bool find_site(struct invocation *invocation) {
    PyObject *const *values = invocation->arguments.values;
    enum parameter lead = values[GRAD_OUT] ? GRAD_OUT
                          : values[OUT]    ? OUT
                          : values[DATA]   ? DATA
                                           : UPDATES;
    invocation->lead = values[lead];
    return site_find(values[lead], parameter_name(lead), &invocation->site);
}

static bool borrow(struct invocation *invocation, enum parameter which, enum access access,
                   const strew_tensor **operand) {
    PyObject *object = invocation->arguments.values[which];
    if (!object)
        return true;
    *operand = &invocation->tensors[which].view;
    return tensor_borrow(object, parameter_name(which), access, &invocation->site,
                         &invocation->tensors[which]);
}

static bool are_set(const strew_index_rules *rules) {
    return rules->padding.kind || rules->base || rules->no_negative || rules->bounds;
}

/* Puts the values and the rules of the groups in their place. */
static bool unsort(struct invocation *invocation, enum parameter which, struct given_groups *groups,
                   strew_index_rules *rules) {
    if (are_set(rules))
        return PyErr_Format(PyExc_ValueError, "%s is Groups, which bring their own index rules",
                            parameter_name(which));
    *rules = grouping_of(groups->capsule)->rules;
    groups->index = PyObject_CallMethod(invocation->arguments.values[which], "_values", NULL);
    invocation->arguments.values[which] = groups->index;
    return groups->index;
}

/* Leaves `groups` empty if the operand is a tensor, or absent. */
static bool find_groups(const struct invocation *invocation, enum parameter which,
                        struct given_groups *groups) {
    PyObject *object = invocation->arguments.values[which];
    if (!object)
        return true;
    PyObject *library = library_of(object, parameter_name(which));
    if (library != Py_None)
        return library;
    groups->capsule = PyObject_GetAttrString(object, "_handle");
    return groups->capsule && grouping_of(groups->capsule);
}

static bool borrow_index(struct invocation *invocation) {
    strew_options *options = &invocation->arguments.options;
    struct given_groups *groups = &invocation->groups;
    strew_op op = invocation->call.op;
    if (!find_groups(invocation, INDEX, groups))
        return false;
    if (groups->capsule && (op == STREW_SCATTER || signatures[op].family == BY_SOFTMAXES)) {
        options->groups = grouping_of(groups->capsule)->groups;
        return true;
    }
    return (!groups->capsule || unsort(invocation, INDEX, groups, &options->index)) &&
           borrow(invocation, INDEX, READING, &invocation->call.index);
}

static bool borrow_source_index(struct invocation *invocation) {
    strew_options *options = &invocation->arguments.options;
    struct given_groups *groups = &invocation->source_groups;
    return find_groups(invocation, SOURCE_INDEX, groups) &&
           (!groups->capsule || unsort(invocation, SOURCE_INDEX, groups, &options->source)) &&
           borrow(invocation, SOURCE_INDEX, READING, &options->source_index);
}

/* A backward call takes a shape for an operand that it does not read. It has no address. */
static bool borrow_operand(struct invocation *invocation, enum parameter which,
                           const strew_tensor **operand) {
    PyObject *object = invocation->arguments.values[which];
    if (invocation->pass == FORWARD || !object || !PyTuple_Check(object))
        return borrow(invocation, which, READING, operand);
    struct tensor *tensor = &invocation->tensors[which];
    tensor->view = (strew_tensor){.dtype = invocation->call.out->dtype, .shape = tensor->shape};
    *operand = &tensor->view;
    return shape_read(object, &tensor->view.rank, tensor->shape);
}

static bool borrow_operands(struct invocation *invocation) {
    PyObject *const *values = invocation->arguments.values;
    strew_options *options = &invocation->arguments.options;
    strew_call *call = &invocation->call;
    bool in_place = values[DATA] && values[DATA] == values[OUT];
    if (in_place)
        call->data = call->out;
    return borrow_index(invocation) && borrow_operand(invocation, UPDATES, &call->updates) &&
           (in_place || borrow_operand(invocation, DATA, &call->data)) &&
           borrow(invocation, OFFSETS, READING, &options->offsets) &&
           borrow_source_index(invocation) &&
           borrow(invocation, WEIGHTS, READING, &options->weights) &&
           borrow(invocation, ARG, WRITING, &options->arg) &&
           borrow(invocation, COUNT, WRITING, &options->count);
}

/* Without `out`, a descriptor with no address stands for the forward call's result. */
static bool borrow_gradients(struct invocation *invocation) {
    strew_gradients *gradients = &invocation->arguments.gradients;
    invocation->arguments.options.gradients = gradients;
    if (!borrow(invocation, GRAD_OUT, READING, &gradients->out))
        return false;
    const strew_tensor *like = &invocation->tensors[GRAD_OUT].view;
    invocation->tensors[OUT].view =
        (strew_tensor){.dtype = like->dtype, .rank = like->rank, .shape = like->shape};
    return borrow(invocation, OUT, READING, &invocation->call.out) &&
           borrow(invocation, GRAD_DATA, WRITING, &gradients->data) &&
           borrow(invocation, GRAD_UPDATES, WRITING, &gradients->updates) &&
           borrow(invocation, GRAD_WEIGHTS, WRITING, &gradients->weights);
}

/* A scatter's result had the type of its data, which its gradient need not have. */
static void type_absent_result(struct invocation *invocation) {
    if (invocation->pass == BACKWARD && !invocation->arguments.values[OUT] &&
        invocation->call.updates && invocation->call.data)
        invocation->tensors[OUT].view.dtype = invocation->call.data->dtype;
}

/* Offsets and groups know their number of destinations, and so does the result of logsumexp. */
static bool check_destinations(const struct invocation *invocation) {
    PyObject *const *values = invocation->arguments.values;
    bool is_shown = invocation->call.op == STREW_LOGSUMEXP && (values[OUT] || values[GRAD_OUT]);
    return signatures[invocation->call.op].family != BY_SOFTMAXES || !invocation->call.index ||
           values[DESTINATIONS] || is_shown || refuse(invocation, "needs destinations");
}

/* How many places an index value can name in `table`, or -1 if that is not one number. */
static int64_t count_places(const strew_call *call, const strew_tensor *table) {
    const strew_options *options = call->options;
    if (!table || call->op == STREW_GATHER_ND || call->op == STREW_SCATTER_ND)
        return -1;
    int64_t first = options->axis < 0 ? options->axis + table->rank : options->axis;
    int64_t end = first + (options->axis_count > 1 ? options->axis_count : 1);
    if (first < 0 || end > table->rank)
        return -1;
    int64_t places = 1;
    for (int64_t axis = first; axis < end; axis++)
        if (__builtin_mul_overflow(places, table->shape[axis], &places))
            return -1;
    return places;
}

/* On an axis of another size, the rules would send the same values to other places. */
static bool check_unsorted(const struct invocation *invocation, const struct given_groups *groups,
                           const strew_tensor *table) {
    if (!groups->index)
        return true;
    long long destinations = grouping_of(groups->capsule)->destinations;
    long long places = count_places(&invocation->call, table);
    return places < 0 || places == destinations ||
           PyErr_Format(PyExc_ValueError,
                        "the groups have %lld destinations, and the axis has %lld", destinations,
                        places);
}

static bool check_groups(const struct invocation *invocation) {
    const strew_call *call = &invocation->call;
    return check_unsorted(invocation, &invocation->groups,
                          call->updates ? call->out : call->data) &&
           check_unsorted(invocation, &invocation->source_groups, call->updates);
}

static long index_rank(const struct invocation *invocation) {
    if (invocation->groups.capsule)
        return grouping_of(invocation->groups.capsule)->rank;
    return invocation->call.index ? invocation->call.index->rank : 1;
}

/* The updates' shape, with one axis of destinations in place of the index's axes. */
static PyObject *logsumexp_shape(const struct invocation *invocation) {
    const strew_options *options = &invocation->arguments.options;
    const strew_tensor *updates = invocation->call.updates;
    const strew_tensor *offsets =
        options->groups ? strew_groups_offsets(options->groups) : options->offsets;
    long replaced = index_rank(invocation);
    long rank = updates->rank - replaced + 1;
    long axis = options->axis < 0 ? options->axis + rank : options->axis;
    if (axis < 0 || axis >= rank || rank > STREW_MAX_RANK)
        return PyErr_Format(PyExc_ValueError, "updates has no room for the index at axis %d",
                            options->axis);
    int64_t shape[STREW_MAX_RANK];
    for (long i = 0; i < rank; i++)
        if (i != axis)
            shape[i] = updates->shape[i < axis ? i : i + replaced - 1];
    shape[axis] = offsets && offsets->rank > 0 ? offsets->shape[0] - 1 : options->destinations;
    if (shape[axis] < 0)
        return PyErr_Format(PyExc_ValueError, "the number of destinations is negative");
    return shape_to_tuple((int32_t)rank, shape);
}

static PyObject *result_shape(const struct invocation *invocation) {
    const strew_call *call = &invocation->call;
    if (call->op == STREW_LOGSUMEXP)
        return logsumexp_shape(invocation);
    PyObject *given = invocation->arguments.values[SHAPE];
    const strew_tensor *like = call->data ? call->data : call->updates;
    if (call->updates && !given)
        return shape_to_tuple(like->rank, like->shape);
    int64_t shape[STREW_MAX_RANK];
    int32_t rank = 0;
    bool found =
        given ? shape_read(given, &rank, shape)
              : succeeded_under(call->options->label, strew_gathered_shape(call, &rank, shape));
    return found ? shape_to_tuple(rank, shape) : NULL;
}

static bool borrow_out(struct invocation *invocation) {
    if (invocation->arguments.values[OUT])
        return borrow(invocation, OUT, WRITING, &invocation->call.out);
    PyObject *dtype = invocation->arguments.values[DTYPE];
    PyObject *shape = result_shape(invocation);
    invocation->made =
        shape ? result_make(invocation->site.library, invocation->lead, shape, dtype) : NULL;
    Py_XDECREF(shape);
    return invocation->made && tensor_borrow(invocation->made, "out", FILLING, &invocation->site,
                                             &invocation->tensors[OUT]);
}

/* Clears only what release reads: the tensors are too large to zero on every call. */
static void invocation_start(struct invocation *invocation, strew_op op, enum pass pass) {
    invocation->pass = pass;
    invocation->site = (struct site){0};
    invocation->groups = invocation->source_groups = (struct given_groups){0};
    invocation->made = NULL;
    for (enum parameter which = 0; which <= OUT; which++)
        invocation->tensors[which].capsule = NULL;
    invocation->call = (strew_call){
        .op = op, .out = &invocation->tensors[OUT].view, .options = &invocation->arguments.options};
}

bool invocation_prepare(struct invocation *invocation, strew_op op, enum pass pass,
                        struct given given) {
    invocation_start(invocation, op, pass);
    struct signature signature = signatures[op];
    if (pass == BACKWARD)
        signature.family |= BY_BACKWARD;
    if (!arguments_read(&signature, given, &invocation->arguments) || !check_operands(invocation) ||
        !find_site(invocation))
        return false;
    if ((pass == BACKWARD && !borrow_gradients(invocation)) || !borrow_operands(invocation))
        return false;
    type_absent_result(invocation);
    return check_destinations(invocation) && (pass == BACKWARD || borrow_out(invocation)) &&
           check_groups(invocation);
}

static void release_groups(struct given_groups *groups) {
    Py_XDECREF(groups->capsule);
    Py_XDECREF(groups->index);
}

void invocation_release(struct invocation *invocation) {
    for (enum parameter which = 0; which <= OUT; which++)
        tensor_release(&invocation->tensors[which]);
    Py_XDECREF(invocation->made);
    release_groups(&invocation->groups);
    release_groups(&invocation->source_groups);
    site_release(&invocation->site);
}

PyObject *invocation_result(const struct invocation *invocation) {
    if (invocation->pass == BACKWARD)
        return Py_NewRef(Py_None);
    if (!invocation->made)
        return Py_NewRef(invocation->arguments.values[OUT]);
    return result_finish(invocation->site.library, invocation->lead, invocation->made);
}

#include "api/call/options.h"

#include <inttypes.h>

strew_status check_rules(const strew_index_rules *rules) {
    if (!strew_bounds_name(rules->bounds))
        return REFUSE("bounds is %d, which is not a strew_bounds", (int)rules->bounds);
    if ((unsigned)rules->padding.kind > STREW_SCALAR_UINT)
        return REFUSE("padding must be an integer: use strew_int or strew_uint");
    return STREW_OK;
}

strew_status check_destination_count(int64_t destinations) {
    if (destinations < 0 || destinations > INT64_C(1) << 56)
        return REFUSE("destinations is %" PRId64 "; it must be 0 to 2^56", destinations);
    return STREW_OK;
}

static bool are_set(const strew_index_rules *rules) {
    return rules->padding.kind || rules->base || rules->no_negative || rules->bounds;
}

static strew_status check_softmax(const strew_call *call, const strew_options *options) {
    if (call->data || options->reduce || options->exclude_self || options->source_index ||
        options->weights || options->arg || options->count)
        return REFUSE(
            "it takes no data, reduce, exclude_self, source_index, weights, arg or count");
    if (op_hides_table(call->op) && options->fill.kind)
        return REFUSE("it takes no fill: a skipped entry gets 0");
    return check_destination_count(options->destinations);
}

static strew_status check_axes(const strew_options *options, enum form form) {
    if (form == FORM_ND && options->axis)
        return REFUSE("the N-d forms take no axis; the index's last dimension names the axes");
    if (form != FORM_ND && options->batch_dims)
        return REFUSE("batch_dims is for the N-d forms");
    if (options->axis_count < 0 || (form != FORM_ELEMENTS && options->axis_count > 1))
        return REFUSE("axis_count is %d; it must be 1, or more in the element forms",
                      options->axis_count);
    return STREW_OK;
}

static strew_status check_reduction(strew_op op, const strew_options *options) {
    strew_reduce reduce = options->reduce;
    if (!strew_reduce_name(reduce))
        return REFUSE("reduce is %d, which is not a strew_reduce", (int)reduce);
    if (op_is_gather(op) && (reduce || options->exclude_self))
        return REFUSE("reduce and exclude_self are for scatters");
    if (op_is_gather(op) && (options->arg || options->count))
        return REFUSE("arg and count are for scatters");
    if (!options->reducer != (reduce != STREW_CUSTOM))
        return REFUSE("a custom reduction takes both reduce = STREW_CUSTOM and a reducer");
    if (options->reducer && options->reducer->identity.kind == STREW_SCALAR_NONE)
        return REFUSE("the reducer has no identity");
    if (options->arg && reduce != STREW_ASSIGN && reduce != STREW_MIN && reduce != STREW_MAX)
        return REFUSE("arg needs a winner, so it is for assign, min and max, not %s",
                      strew_reduce_name(reduce));
    return STREW_OK;
}

static strew_status check_routes(const strew_call *call, const strew_options *options) {
    const char *stand_in = options->groups ? "groups" : options->offsets ? "offsets" : NULL;
    if (!op_takes_groups(call->op) && (stand_in || options->source_index || options->weights))
        return REFUSE("groups, offsets, source_index and weights are for strew_scatter only");
    if (!options->source_index && are_set(&options->source))
        return REFUSE("source rules are set, and there is no source_index");
    if (stand_in && (call->index || (options->groups && options->offsets)))
        return REFUSE("%s stand in for the index; give only one of index, groups and offsets",
                      stand_in);
    if (stand_in && are_set(&options->index))
        return REFUSE("index rules cannot apply to %s%s", stand_in,
                      options->groups ? "; pass them to strew_groups_create" : "");
    TRY(check_rules(&options->source));
    return check_rules(&options->index);
}

strew_status check_options(const struct whole_call *given, enum form form) {
    const strew_options *options = &given->options;
    if (op_is_softmax(given->call.op))
        TRY(check_softmax(&given->call, options));
    else if (options->destinations)
        return REFUSE(
            "destinations is for softmax; here the table's shape says how many there are");
    TRY(check_reduction(given->call.op, options));
    TRY(check_axes(options, form));
    return check_routes(&given->call, options);
}

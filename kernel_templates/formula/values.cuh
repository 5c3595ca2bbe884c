// The values of generated code, and arithmetic on them. A value is one number, or one for each of
// the LANES columns that a thread takes. Constants are plain numbers.
#pragma once

#include "base/floats.cuh"

#include "abi/operations.h"
#include "abi/wide_functions.h"

template <class T, int N> struct Lanes { T lanes[N]; };

using Integer = Lanes<i64, 1>;
template <class T> using Pack = Lanes<T, LANES>;

template <class T> constexpr int lanes_in = 1;
template <class T, int N> constexpr int lanes_in<Lanes<T, N>> = N;
template <class... Values> constexpr int lanes_among = ((lanes_in<Values> > 1) || ...) ? LANES : 1;

template <class T> T lane(T constant, int) { return constant; }
template <class T, int N> T lane(const Lanes<T, N> &value, int i) {
    return value.lanes[N > 1 ? i : 0];
}

template <class Function, class... Values>
auto each_lane(Function function, const Values &...values) {
    Lanes<decltype(function(lane(values, 0)...)), lanes_among<Values...>> result;
#pragma unroll
    for (int i = 0; i < lanes_among<Values...>; i++)
        result.lanes[i] = function(lane(values, i)...);
    return result;
}

// Its own names hide those of C's library.
namespace formula {

#define ON_TYPE(T, name, typing, expression)                                                       \
    inline Select<((typing)&COMPARES) != 0, i64, T> name##_of(T a, T b = 0, T c = 0) {             \
        return expression;                                                                         \
    }
#define ON_I64(name, arity, typing, on_floats, on_i64) ON_TYPE(i64, name, typing, on_i64)
#define ON_F32(name, arity, typing, on_floats, on_i64) ON_TYPE(f32, name, typing, on_floats)
#define ON_F64(name, arity, typing, on_floats, on_i64) ON_TYPE(f64, name, typing, on_floats)
#define ON_VALUES(name, ...)                                                                       \
    template <class... Values> auto name(const Values &...values) {                                \
        return each_lane([](auto... numbers) { return name##_of(numbers...); }, values...);        \
    }

OPERATIONS(ON_I64)
#define F(function) function##_f32
OPERATIONS(ON_F32)
#undef F
#define F(function) function##_f64
OPERATIONS(ON_F64)
#undef F
OPERATIONS(ON_VALUES)

template <class T> Lanes<T, 1> first_lane(const Pack<T> &pack) { return {pack.lanes[0]}; }

template <class Truth, class A, class B> auto where(const Truth &truth, const A &a, const B &b) {
    return each_lane([](i64 holds, auto yes, auto no) { return holds ? yes : no; }, truth, a, b);
}

// A float saturates at the limits of an i64 or a u64.
template <class To, class Value> auto convert(const Value &value) {
    return each_lane(
        [](auto number) {
            if constexpr (is_same<To, i64> || is_same<To, u64>)
                return truncate_f64(number, is_same<To, u64>);
            else
                return To(number);
        },
        value);
}

template <class Narrow, class Value> auto round_to(const Value &value) {
    return each_lane([](auto number) { return exact(rounded<Narrow>(number)); }, value);
}

#define INFIX(name, sign)                                                                          \
    template <class T, int N, class B> auto operator sign(const Lanes<T, N> &a, const B &b) {      \
        return name(a, b);                                                                         \
    }                                                                                              \
    template <class T, int N> auto operator sign(T a, const Lanes<T, N> &b) { return name(a, b); }
INFIX_OPERATIONS(INFIX)

// From 0 to below a count, for a loop.
struct Steps {
    i64 step;

    template <class Count> explicit Steps(const Count &count) : step(lane(count, 0)) {}
    Steps begin() const { return Steps(0LL); }
    Steps end() const { return *this; }
    bool operator!=(Steps last) const { return step < last.step; }
    void operator++() { step++; }
    Integer operator*() const { return {step}; }
};

// A sum, a product or an extreme so far. Its identity is exact: joining it changes no value.
#define TOTAL(Name, operation, of_integers, of_floats)                                             \
    template <class Value> struct Name {                                                           \
        using T = decltype(lane(Value(), 0));                                                      \
        Value value =                                                                              \
            each_lane([](T) { return is_same<T, i64> ? T(of_integers) : T(of_floats); }, Value()); \
        Name() = default;                                                                          \
        template <class More>                                                                      \
        Name(const More &more) : value(each_lane([](T, T own) { return own; }, Value(), more)) {}  \
        template <class More> void join(const More &more) { value = operation(value, more); }      \
    };

TOTAL(Sum, add, 0, -0.0f)
TOTAL(Product, multiply, 1, 1)
TOTAL(Minimum, minimum, ~0ULL >> 1, INFINITE)
TOTAL(Maximum, maximum, 1ULL << 63, -INFINITE)

} // namespace formula

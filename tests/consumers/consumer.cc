// A C++11 program: it takes tensors from DLPack, and sums values.
#include <array>
#include <cstdio>
#include <memory>
#include <stdexcept>

#include <strew.h>
#include <strew/dlpack.h>

namespace {

void check(strew_status status) {
    if (status != STREW_OK)
        throw std::runtime_error(strew_last_error());
}

template <class Handle> using Owner = std::unique_ptr<Handle, void (*)(Handle *)>;

Owner<strew_stream> open_stream() {
    strew_runtime *runtime = nullptr;
    strew_stream *stream = nullptr;
    check(strew_runtime_create("cpu", nullptr, &runtime));
    Owner<strew_runtime> owner(runtime, strew_runtime_destroy);
    check(strew_stream_create(runtime, &stream));
    return {stream, strew_stream_destroy};
}

template <class Value, size_t N>
strew_tensor describe(std::array<Value, N> &values, DLDataTypeCode code) {
    static int64_t length = N;
    DLDataType type = {static_cast<uint8_t>(code), 8 * sizeof(Value), 1};
    DLTensor tensor = {values.data(), {kDLCPU, 0}, 1, type, &length, nullptr, 0};
    return strew_tensor_from_dlpack(&tensor);
}

} // namespace

int main() {
    std::array<int64_t, 5> targets = {{2, 0, 2, 1, 2}};
    std::array<float, 5> values = {{1, 2, 3, 4, 5}};
    std::array<float, 3> sums = {};
    strew_tensor index = describe(targets, kDLInt);
    strew_tensor updates = describe(values, kDLFloat);
    strew_tensor out = describe(sums, kDLFloat);

    strew_options options{};
    options.size = sizeof options;
    options.reduce = STREW_SUM;
    Owner<strew_stream> stream = open_stream();
    check(strew_scatter(stream.get(), &out, nullptr, &index, &updates, &options));
    check(strew_stream_sync(stream.get()));
    std::printf("scatter: %g %g %g\n", sums[0], sums[1], sums[2]);
}

// Follows the generated source, and describes its KERNEL to the driver.
#pragma once

namespace host {

template <class... Taken> void unpack(void (*)(), void **, const Taken &...taken) {
    KERNEL(taken...);
}

// The null function pointer only carries the types that are still to be unpacked.
template <class Next, class... Rest, class... Taken>
void unpack(void (*)(Next, Rest...), void **parameters, const Taken &...taken) {
    unpack((void (*)(Rest...)) nullptr, parameters + 1, taken..., *(const Next *)*parameters);
}

static void run(void **parameters) {
    unpack(decltype (&KERNEL)(nullptr), parameters);
}

extern "C" __attribute__((visibility("hidden"))) unsigned char __bss_start[], _end[];

#define HOST_QUOTE(name) #name
#define HOST_NAME(name) HOST_QUOTE(name)

template <class... Parameters> constexpr struct host_kernel describe(void (*)(Parameters...)) {
    return {HOST_NAME(KERNEL),
            __CUDA_ARCH__ / 10,
            host_max_threads,
            run,
            __bss_start,
            _end,
            sizeof...(Parameters),
            {sizeof(Parameters)...},
            {}};
}

} // namespace host

__attribute__((visibility("default"), externally_visible)) struct host_kernel host_kernel =
    host::describe(KERNEL);

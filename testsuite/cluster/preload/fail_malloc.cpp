// Preloaded into slurmctld by tests, to fail the allocations of a select plugin's callbacks.
// slurmctld is C, so every `new` is the plugin's; with a libstdc++ of its own, the plugin calls
// malloc() instead. Slurm finds the callbacks with dlsym(), and this hands it wrapped ones.
// FAIL_MALLOC_FILE names an existing file that holds a Plan.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace {

struct Plan {
    std::atomic<int64_t> successes;  // how many allocations succeed first
    std::atomic<int64_t> failures;   // how many then fail
    std::array<char, 64> callback;   // those of other callbacks do not count
};

// No callback has more arguments, or any but integers and pointers. It ignores those it lacks.
using Word = uintptr_t;
using Callback = Word(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

struct Slot {
    std::array<char, 64> name;
    Callback* callback;
};

constexpr size_t kSlots = 64;
std::array<Slot, kSlots> slots;
size_t slots_used;
dl_find_object plugin;
thread_local bool starved;

Plan& plan() {
    static void* const mapped = mmap(nullptr, sizeof(Plan), PROT_READ | PROT_WRITE, MAP_SHARED,
                                     open(std::getenv("FAIL_MALLOC_FILE"), O_RDWR | O_CLOEXEC), 0);
    if (mapped == MAP_FAILED) std::abort();
    return *static_cast<Plan*>(mapped);
}

template <size_t kSlot>
Word wrapped(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j) {
    const Slot& slot = slots[kSlot];
    const bool before =
        std::exchange(starved, std::strcmp(slot.name.data(), plan().callback.data()) == 0);
    const Word result = slot.callback(a, b, c, d, e, f, g, h, i, j);
    starved = before;
    return result;
}

template <size_t... kSlot>
void* wrapper_of(size_t slot, std::index_sequence<kSlot...>) {
    return reinterpret_cast<void*>(std::array<Callback*, kSlots>{wrapped<kSlot>...}.at(slot));
}

void* wrap(const char* name, void* callback) {
    _dl_find_object(callback, &plugin);
    Slot& slot = slots.at(slots_used);
    std::strncpy(slot.name.data(), name, slot.name.size() - 1);
    slot.callback = reinterpret_cast<Callback*>(callback);
    return wrapper_of(slots_used++, std::make_index_sequence<kSlots>());
}

bool must_fail() {
    if (!starved || plan().failures == 0) return false;
    const bool fails = plan().successes == 0;
    --(fails ? plan().failures : plan().successes);
    return fails;
}

}  // namespace

extern "C" void* dlsym(void* handle, const char* name) noexcept {
    const auto find = reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34"));
    void* symbol = find(handle, name);
    if (symbol == nullptr || std::strncmp(name, "select_p_", 9) != 0) return symbol;
    const auto* type = static_cast<const char*>(find(handle, "plugin_type"));
    return std::strstr(type, "_ledger") != nullptr ? wrap(name, symbol) : symbol;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void* __libc_malloc(size_t size);

extern "C" void* malloc(size_t size) noexcept {
    const void* caller = __builtin_return_address(0);
    const bool by_plugin = caller >= plugin.dlfo_map_start && caller < plugin.dlfo_map_end;
    return by_plugin && must_fail() ? nullptr : __libc_malloc(size);
}

void* operator new(size_t size) {
    if (void* block = must_fail() ? nullptr : std::malloc(size == 0 ? 1 : size)) return block;
    throw std::bad_alloc();
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t) noexcept { std::free(block); }

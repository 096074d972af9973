// There are 16 kinds of request: block or character, times each set of read, write and mknod.
// An exception is a 16-bit set of the kinds that it covers. The program unites the sets of all
// exceptions whose numbers match, then looks up the bit for the request at hand.
#include "devices/program.h"

#include <cstddef>

namespace ledger::devices {
namespace {

static_assert(int{LEDGER_DEVICE_MKNOD} == BPF_DEVCG_ACC_MKNOD &&
              int{LEDGER_DEVICE_READ} == BPF_DEVCG_ACC_READ &&
              int{LEDGER_DEVICE_WRITE} == BPF_DEVCG_ACC_WRITE);

constexpr uint8_t kCovered = BPF_REG_0;
constexpr uint8_t kRequest = BPF_REG_1;
constexpr uint8_t kNumber = BPF_REG_2;
constexpr uint8_t kScratch = BPF_REG_3;
constexpr uint8_t kKind = BPF_REG_4;

constexpr uint32_t kCharacterKinds = 8;  // The first bit of the character devices in a set.
constexpr uint32_t kMinorMask = (1U << kMinorBits) - 1;
constexpr uint32_t kAccessShift = 16;  // Where the request's access_type holds the access.

bpf_insn instruction(int code, uint8_t target, uint8_t source, size_t offset, uint32_t constant) {
    bpf_insn result{};
    result.code = static_cast<uint8_t>(code);
    result.dst_reg = target;
    result.src_reg = source;
    result.off = static_cast<int16_t>(offset);
    result.imm = static_cast<int32_t>(constant);
    return result;
}

bpf_insn with_constant(int operation, uint8_t target, uint32_t constant, int width = BPF_ALU) {
    return instruction(width | operation | BPF_K, target, 0, 0, constant);
}

bpf_insn with_register(int operation, uint8_t target, uint8_t source) {
    return instruction(BPF_ALU | operation | BPF_X, target, source, 0, 0);
}

bpf_insn load_field(uint8_t target, size_t offset) {
    return instruction(BPF_LDX | BPF_MEM | BPF_W, target, kRequest, offset, 0);
}

// A denial covers a request that wants any of its access; a permit must have all that is wanted.
uint32_t kinds_covered(char type, uint32_t access, bool is_denial) {
    uint32_t kinds = 0;
    for (uint32_t wanted = 0; wanted <= LEDGER_DEVICE_ALL_ACCESS; ++wanted) {
        const bool covered = is_denial ? (wanted & access) != 0 : (wanted & ~access) == 0;
        if (covered) kinds |= 1U << wanted;
    }
    return type == 'c' ? kinds << kCharacterKinds : kinds;
}

Program read_number() {
    return {
        load_field(kNumber, offsetof(bpf_cgroup_dev_ctx, major)),
        with_constant(BPF_LSH, kNumber, kMinorBits),
        load_field(kScratch, offsetof(bpf_cgroup_dev_ctx, minor)),
        with_register(BPF_OR, kNumber, kScratch),
        with_constant(BPF_MOV, kCovered, 0),
    };
}

void add_exception(const Pattern& pattern, uint32_t kinds, Program& program) {
    const uint32_t compared = (pattern.major == LEDGER_DEVICE_ANY ? 0 : ~kMinorMask) |
                              (pattern.minor == LEDGER_DEVICE_ANY ? 0 : kMinorMask);
    const uint32_t number = static_cast<uint32_t>(pattern.major) << kMinorBits |
                            (static_cast<uint32_t>(pattern.minor) & kMinorMask);
    program.insert(program.end(), {
                                      with_register(BPF_MOV, kScratch, kNumber),
                                      with_constant(BPF_XOR, kScratch, number),
                                      with_constant(BPF_AND, kScratch, compared),
                                      // Only zero, a match, borrows from the upper half.
                                      with_constant(BPF_SUB, kScratch, 1, BPF_ALU64),
                                      with_constant(BPF_RSH, kScratch, 32, BPF_ALU64),
                                      with_constant(BPF_AND, kScratch, kinds),
                                      with_register(BPF_OR, kCovered, kScratch),
                                  });
}

void add_verdict(bool allow_by_default, Program& program) {
    const Program verdict = {
        load_field(kKind, offsetof(bpf_cgroup_dev_ctx, access_type)),
        with_register(BPF_MOV, kScratch, kKind),
        with_constant(BPF_AND, kScratch, BPF_DEVCG_DEV_CHAR),
        with_constant(BPF_MUL, kScratch, kCharacterKinds / BPF_DEVCG_DEV_CHAR),
        with_constant(BPF_RSH, kKind, kAccessShift),
        with_constant(BPF_AND, kKind, LEDGER_DEVICE_ALL_ACCESS),
        with_register(BPF_OR, kKind, kScratch),
        with_register(BPF_RSH, kCovered, kKind),
        with_constant(BPF_XOR, kCovered, allow_by_default ? 1 : 0),
        with_constant(BPF_AND, kCovered, 1),
        instruction(BPF_JMP | BPF_EXIT, 0, 0, 0, 0),
    };
    program.insert(program.end(), verdict.begin(), verdict.end());
}

}  // namespace

Program compile(const Policy& policy) {
    Program program = read_number();
    for (const auto& [pattern, access] : policy.exceptions) {
        add_exception(pattern, kinds_covered(pattern.type, access, policy.allow_by_default),
                      program);
    }
    add_verdict(policy.allow_by_default, program);
    return program;
}

}  // namespace ledger::devices

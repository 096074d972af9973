#include "sledger/check/plugin_version.h"

#include <fcntl.h>
#include <link.h>

#include <array>
#include <cstring>

#include "util/descriptor.h"

namespace ledger::sledger {
namespace {

using Header = ElfW(Ehdr);
using Section = ElfW(Shdr);
using Symbol = ElfW(Sym);

constexpr auto kWanted = std::to_array("plugin_version");

template <typename Value>
std::optional<Value> read_at(int fd, uint64_t offset) {
    Value value;
    if (pread(fd, &value, sizeof value, static_cast<off_t>(offset)) != sizeof value) return {};
    return value;
}

std::optional<Section> section(int fd, const Header& header, uint64_t index) {
    if (index >= header.e_shnum) return std::nullopt;
    return read_at<Section>(fd, header.e_shoff + index * sizeof(Section));
}

std::optional<uint32_t> look_up(int fd, const Header& header, const Section& symbols) {
    const auto names = section(fd, header, symbols.sh_link);
    for (uint64_t at = 0; names && at < symbols.sh_size; at += sizeof(Symbol)) {
        const auto symbol = read_at<Symbol>(fd, symbols.sh_offset + at);
        if (!symbol) break;
        using Name = std::array<char, kWanted.size()>;
        if (read_at<Name>(fd, names->sh_offset + symbol->st_name) != kWanted) continue;
        const auto home = section(fd, header, symbol->st_shndx);
        if (!home || symbol->st_shndx == SHN_UNDEF) break;
        return read_at<uint32_t>(fd, home->sh_offset + symbol->st_value - home->sh_addr);
    }
    return std::nullopt;
}

}  // namespace

std::optional<uint32_t> read_plugin_version(const std::string& path) {
    const util::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    const auto header = read_at<Header>(file.get(), 0);
    if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
    for (uint64_t index = 0; const auto next = section(file.get(), *header, index); ++index) {
        if (next->sh_type == SHT_DYNSYM) return look_up(file.get(), *header, *next);
    }
    return std::nullopt;
}

std::string slurm_version_text(uint32_t version) {
    const uint32_t minor = version >> 8 & 255;
    return std::to_string(version >> 16) + (minor < 10 ? ".0" : ".") + std::to_string(minor) + '.' +
           std::to_string(version & 255);
}

}  // namespace ledger::sledger

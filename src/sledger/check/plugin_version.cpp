#include "sledger/check/plugin_version.h"

#include <fcntl.h>
#include <gelf.h>

#include <cstring>
#include <memory>

#include "util/descriptor.h"

namespace ledger::sledger {
namespace {

std::optional<uint32_t> value_of_symbol(Elf* elf, const GElf_Sym& symbol) {
    GElf_Shdr home;
    if (symbol.st_shndx == SHN_UNDEF || !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &home))
        return std::nullopt;
    const auto offset = static_cast<int64_t>(home.sh_offset + symbol.st_value - home.sh_addr);
    const Elf_Data* word = elf_getdata_rawchunk(elf, offset, sizeof(uint32_t), ELF_T_WORD);
    return word ? std::optional(*static_cast<const uint32_t*>(word->d_buf)) : std::nullopt;
}

}  // namespace

std::optional<uint32_t> read_plugin_version(const std::string& path) {
    const util::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    elf_version(EV_CURRENT);
    const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ, nullptr),
                                                  elf_end);
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM) continue;
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(elf_getdata(section, nullptr), i, &symbol); ++i) {
            const char* name = elf_strptr(elf.get(), header.sh_link, symbol.st_name);
            if (name && std::strcmp(name, "plugin_version") == 0)
                return value_of_symbol(elf.get(), symbol);
        }
    }
    return std::nullopt;
}

std::string slurm_version_text(uint32_t version) {
    const uint32_t minor = version >> 8 & 255;
    return std::to_string(version >> 16) + (minor < 10 ? ".0" : ".") + std::to_string(minor) + '.' +
           std::to_string(version & 255);
}

}  // namespace ledger::sledger

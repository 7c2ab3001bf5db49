#include "base/elf_file.h"

#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "base/text.h"

namespace tegraprof {
namespace {

constexpr uint32_t kLongestUnsized = 4096;

template <typename Visit>
void ForEachSection(Elf* elf, const Visit& visit) {
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); section; section = elf_nextscn(elf, section)) {
    if (GElf_Shdr header{}; gelf_getshdr(section, &header)) visit(section, header);
  }
}

// malloc before __libc_malloc, and an exported name before a local one.
uint32_t RankOf(const GElf_Sym& symbol, const char* name) {
  return (symbol.st_size == 0 ? 2000 : 0) + (GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? 1000 : 0) +
         std::strspn(name, "_");
}

}  // namespace

void ElfFile::End::operator()(Elf* elf) const { elf_end(elf); }

std::optional<ElfFile> ElfFile::Checked(UniqueFd file, Elf* elf) {
  ElfFile opened(std::move(file), elf);
  if (elf_kind(elf) != ELF_K_ELF) return std::nullopt;
  return opened;
}

std::optional<ElfFile> ElfFile::Open(UniqueFd file) {
  elf_version(EV_CURRENT);
  Elf* elf = elf_begin(file.get(), ELF_C_READ_MMAP, nullptr);
  return Checked(std::move(file), elf);
}

std::optional<ElfFile> ElfFile::InMemory(char* image, size_t size) {
  elf_version(EV_CURRENT);
  return Checked({}, elf_memory(image, size));
}

std::string ElfFile::BuildId() const {
  std::string id;
  ForEachSection(handle(), [&](Elf_Scn* section, const GElf_Shdr& header) {
    Elf_Data* notes = header.sh_type == SHT_NOTE ? elf_getdata(section, nullptr) : nullptr;
    GElf_Nhdr note{};
    size_t owner_at = 0;
    size_t value_at = 0;
    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &owner_at, &value_at)) > 0;) {
      const auto* bytes = static_cast<const char*>(notes->d_buf);
      const bool is_gnu = std::string_view(bytes + owner_at, note.n_namesz).starts_with("GNU");
      if (is_gnu && note.n_type == NT_GNU_BUILD_ID)
        id = ToHex({bytes + value_at, std::min<size_t>(note.n_descsz, 64)});
    }
  });
  return id;
}

uint64_t ElfFile::Entry() const {
  GElf_Ehdr header{};
  return gelf_getehdr(handle(), &header) ? header.e_entry : 0;
}

std::optional<uint64_t> ElfFile::AddressOf(uint64_t file_offset) const {
  GElf_Phdr segment{};
  for (int index = 0; gelf_getphdr(handle(), index, &segment); ++index) {
    if (segment.p_type == PT_LOAD && file_offset - segment.p_offset < segment.p_filesz) {
      return file_offset - segment.p_offset + segment.p_vaddr;
    }
  }
  return std::nullopt;
}

std::vector<ElfFile::Function> ElfFile::ReadFunctions() const {
  std::vector<Function> functions;
  ForEachSection(handle(), [&](Elf_Scn* section, const GElf_Shdr& header) {
    if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) return;
    Elf_Data* table = elf_getdata(section, nullptr);
    GElf_Sym symbol{};
    for (int index = 0; gelf_getsym(table, index, &symbol); ++index) {
      const int type = GELF_ST_TYPE(symbol.st_info);
      const bool is_code = type == STT_FUNC || (type == STT_NOTYPE && symbol.st_size > 0);
      if (!is_code || symbol.st_shndx == SHN_UNDEF) continue;
      const char* name = elf_strptr(handle(), header.sh_link, symbol.st_name);
      // Assembly may give no size. A full table tells where the next function begins.
      const uint32_t size =
          symbol.st_size == 0 && header.sh_type == SHT_SYMTAB ? kLongestUnsized : symbol.st_size;
      if (name && size > 0)
        functions.push_back({symbol.st_value, size, RankOf(symbol, name), name});
    }
  });
  // The best alias comes last, where a search lands.
  std::stable_sort(functions.begin(), functions.end(), [](const Function& a, const Function& b) {
    return std::tie(a.address, b.rank) < std::tie(b.address, a.rank);
  });
  return functions;
}

std::string_view ElfFile::FunctionAt(uint64_t address) {
  if (!functions_) functions_ = ReadFunctions();
  const auto after =
      std::partition_point(functions_->begin(), functions_->end(),
                           [&](const Function& each) { return each.address <= address; });
  if (after == functions_->begin() || address - after[-1].address >= after[-1].size) return {};
  const std::string_view name = after[-1].name;
  return name.substr(0, name.find('@'));  // Without its version.
}

}  // namespace tegraprof

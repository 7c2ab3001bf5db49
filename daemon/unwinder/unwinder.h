#pragma once

#include <unordered_map>

#include "daemon/unwinder/kernel_symbols.h"
#include "daemon/unwinder/stack_walker.h"
#include "daemon/unwinder/unwinder.pb.h"

namespace tegraprof {

// Turns samples into named frames, from the files that it has been handed.
class Unwinder {
 public:
  Unwinder();

  // Null for a request that needs no answer.
  std::optional<unwinding::Stack> Handle(const unwinding::Request& request, UniqueFd attached);

 private:
  struct File {
    UniqueFd unread;
    std::unique_ptr<Module> module;
  };

  Module* ModuleOf(uint32_t file);
  std::optional<CodePlace> Find(const unwinding::Sample& sample, uint64_t address);
  Walk WalkUserStack(const unwinding::Sample& sample);
  unwinding::Stack Unwind(const unwinding::Sample& sample);

  std::unordered_map<uint32_t, File> files_;
  google::protobuf::RepeatedPtrField<unwinding::Mapping> mappings_;
  KernelSymbols kernel_;
  std::string vdso_image_;
  std::unique_ptr<Module> vdso_;
};

}  // namespace tegraprof

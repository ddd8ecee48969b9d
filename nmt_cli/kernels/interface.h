// A function's C types as text, and a way to replay a call of it. The compiler works out both, so
// that nobody copies them by hand.
#pragma once
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

// The name that Python's ctypes has for a type.
template <class Type>
static std::string ctypes_name() {
  if constexpr (std::is_void_v<Type>) return "None";
  else if constexpr (std::is_pointer_v<Type>) return "c_void_p";
  else if constexpr (std::is_same_v<Type, bool>) return "c_bool";
  else if constexpr (std::is_same_v<Type, float>) return "c_float";
  else {
    static_assert(std::is_integral_v<Type>, "Kernels take only pointers and numbers.");
    return (std::is_signed_v<Type> ? "c_int" : "c_uint") + std::to_string(8 * sizeof(Type));
  }
}

// A call that recording.py has noted. It holds the addresses of its arguments, so that one of them
// can be a variable. Every integer is stored in 64 bits.
struct Call {
  void (*caller)(const Call&);
  void (*kernel)();
  const void* const* arguments;
};

// The last call has no kernel.
static void replay(const Call* call) {
  for (; call->kernel; call++) call->caller(*call);
}

template <class Type>
static Type argument_at(const void* address) {
  using Stored = std::conditional_t<std::is_integral_v<Type>, int64_t, Type>;
  return Type(*(const Stored*)address);
}

template <class Result, class... Arguments, size_t... PLACES>
static void call_with(Result (*kernel)(Arguments...), [[maybe_unused]] const void* const* arguments,
                      std::index_sequence<PLACES...>) {
  kernel(argument_at<Arguments>(arguments[PLACES])...);
}

template <class Result, class... Arguments>
static void caller(const Call& call) {
  call_with((Result(*)(Arguments...))call.kernel, call.arguments,
            std::index_sequence_for<Arguments...>());
}

// One line: the name, the address of its `caller`, the result's type, and the arguments' types.
template <class Result, class... Arguments>
static std::string describe(std::string name, Result (*)(Arguments...)) {
  void (*const its_caller)(const Call&) = caller<Result, Arguments...>;
  std::string line = name + " " + std::to_string(uintptr_t(its_caller));
  line += " " + ctypes_name<Result>();
  ((line += " " + ctypes_name<Arguments>()), ...);
  return line + "\n";
}

#define DESCRIBE(function) describe(#function, function)

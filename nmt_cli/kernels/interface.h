// A function's C types as text, which the compiler works out so that nobody copies them by hand.
#pragma once
#include <cstdint>
#include <string>
#include <type_traits>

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

// One line: the name, the result's type, and the arguments' types.
template <class Result, class... Arguments>
static std::string describe(std::string name, Result (*)(Arguments...)) {
  std::string line = name + " " + ctypes_name<Result>();
  ((line += " " + ctypes_name<Arguments>()), ...);
  return line + "\n";
}

#define DESCRIBE(function) describe(#function, function)

// A source file for each instruction set, because each is built with its own flags.
#include "kernels.h"

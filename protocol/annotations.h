// Inline-assembly comments in the device runtime. Hardware ignores them; the virtual GPU acts on them.
// They are macros because an asm statement takes only a string literal.
#pragma once

// (block, bytes) -> object, and object -> block. On hardware an object is its heap block. The virtual GPU
// gives each object an allocation of its own, with red zones.
#define SLIPWAY_NOTE_HEAP_OBJECT "// slipway.heap_object"
#define SLIPWAY_NOTE_HEAP_BLOCK "// slipway.heap_block"
// AMD has one barrier instruction. This marks the next one as a barrier that all threads must reach together.
#define SLIPWAY_NOTE_ALIGNED "// slipway.aligned"
// (format, va_list). Printing from AMD code needs a host back end, and the virtual GPU is the only one.
#define SLIPWAY_NOTE_PRINT "// slipway.print"
// Starts code that never runs, and only makes ptxas allot registers.
#define SLIPWAY_NOTE_BALLAST "// slipway.ballast"

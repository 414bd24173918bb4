// What outlives a reset. Opening the port resets an Arduino, so a daemon that keeps crashing
// would otherwise keep clearing the alarm, the warm-up time and the count of its own silence.
#pragma once

#include "checksum.h"
#include "config.h"

enum Level : uint8_t { CLEAR, WARNING, ALARM, CRITICAL, LEVELS };

// The board's own opinion of one gas.
struct Watch {
  bool alarming;
  uint8_t contraryFrames;
};

struct State {
  uint32_t poweredS;
  uint16_t hushLeftS;
  uint16_t eepromRestS;
  uint8_t testLeftS;
  uint8_t silenceLeftS;
  uint8_t heaterPhaseS;
  Level daemonLevels[GASES];
  bool daemonFault;
  Watch watches[GASES];
  bool hardResetIsSafe;
};

State state;

// Start-up code leaves .noinit alone. It lies above the variables, beyond the 269 bytes at the
// bottom of RAM that a bootloader uses.
Sealed<State> savedState __attribute__((section(".noinit")));

void saveState() { savedState.store(state); }

template <typename T>
void countDown(T &leftS, uint8_t elapsedS) {
  leftS = leftS > elapsedS ? leftS - elapsedS : 0;
}

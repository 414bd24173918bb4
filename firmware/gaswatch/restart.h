// The watchdog, and finding out why the sketch has started.
//
// A watchdog reset leaves the watchdog running at 16 ms. A Nano's old bootloader neither stops
// nor feeds it, and so resets for ever. The watchdog's interrupt therefore restarts the sketch
// without passing through the bootloader. The hardware reset is a second stage, for a hang with
// interrupts off, and is armed only behind a bootloader that is seen to deal with resets.
#pragma once

#include <avr/wdt.h>

#include "state.h"

namespace restart {

enum Cause : uint8_t { POWER, BROWNOUT, EXTERNAL_RESET, WATCHDOG };

constexpr uint16_t WATCHDOG_MARK = 0xD06E;
volatile uint16_t mark __attribute__((section(".noinit")));

Cause cause;

bool keptPower() { return cause == EXTERNAL_RESET || cause == WATCHDOG; }

Cause findCause(uint8_t flags) {
  if (!savedState.intact() || (flags & _BV(PORF))) return POWER;
  if (flags & _BV(BORF)) return BROWNOUT;
  return mark == WATCHDOG_MARK ? WATCHDOG : EXTERNAL_RESET;
}

void armWatchdog() {
  const uint8_t oneSecond = _BV(WDP2) | _BV(WDP1);
  const uint8_t setting = _BV(WDIE) | (state.hardResetIsSafe ? _BV(WDE) : 0) | oneSecond;
  noInterrupts();
  wdt_reset();
  WDTCSR = _BV(WDCE) | _BV(WDE);  // Unlocks the register for four cycles.
  WDTCSR = setting;
  wdt_reset();
  interrupts();
}

// Restores `state` if the power stayed on, and starts the watchdog.
void begin() {
  const uint8_t flags = MCUSR;
  MCUSR = 0;
  cause = findCause(flags);
  mark = 0;
  if (keptPower()) {
    state = savedState.value;
  } else {
    // Optiboot clears the flags and stops the watchdog. The old bootloader does neither.
    state.hardResetIsSafe = flags == 0;
  }
  armWatchdog();
}

}  // namespace restart

ISR(WDT_vect) {
  restart::mark = restart::WATCHDOG_MARK;
  // A jump resets no hardware, so quieten what could interrupt the start-up code.
  UCSR0B = 0;
  ADCSRA = 0;
  TIMSK0 = 0;
  asm volatile("jmp 0");
}

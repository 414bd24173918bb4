// The MQ-7 datasheet's heater cycle: 5 V for 60 s, then the power of 1.4 V for 90 s.
#pragma once

#include "state.h"

namespace heater {

constexpr uint8_t HIGH_S = 60;
constexpr uint8_t SETTLED_S = 120;
constexpr uint8_t CYCLE_S = 150;

constexpr uint16_t TICKS_PER_MS = F_CPU / 8 / 1000;
constexpr uint16_t PERIOD_TICKS = 10 * TICKS_PER_MS;
// Power goes with the square of the voltage, so the duty is 7.84 % and not 28 %.
constexpr uint16_t PULSE_TICKS = PERIOD_TICKS * (1.4 / 5) * (1.4 / 5) + 0.5;
constexpr uint16_t EDGE_MARGIN_TICKS = TICKS_PER_MS / 2;

// Sets the power that belongs to the present phase.
void drive() {
  if (!CYCLED_HEATER) return;
  if (state.heaterPhaseS < HIGH_S) {
    digitalWrite(HEATER_PIN, HIGH);  // This also takes the pin back from the timer.
  } else {
    TCCR1A |= _BV(COM1A1);
  }
}

void begin() {
  TCCR1B = 0;  // Undoes the core's set-up for analogWrite().
  TCCR1A = 0;
  pinMode(HEATER_PIN, OUTPUT);
  if (!CYCLED_HEATER) {
    digitalWrite(HEATER_PIN, HIGH);  // Or a board that has the MOSFET would be blind to CO.
    return;
  }
  OCR1A = PULSE_TICKS - 1;
  TCCR1A = _BV(WGM11);  // Fast PWM up to ICR1, which can be written only in such a mode.
  TCCR1B = _BV(WGM13) | _BV(WGM12);
  ICR1 = PERIOD_TICKS - 1;
  TCNT1 = 0;
  TCCR1B |= _BV(CS11);
  drive();
}

void advance() { state.heaterPhaseS = (state.heaterPhaseS + FRAME_S) % CYCLE_S; }

// Whether the MQ-7 readings are about CO now, and not about the element's temperature.
bool settled() { return !CYCLED_HEATER || state.heaterPhaseS >= SETTLED_S; }

// Whether a conversion started now would be over before the heater current next switches.
bool quiet() {
  if (!CYCLED_HEATER) return true;
  const uint16_t tick = TCNT1;
  return tick > PULSE_TICKS + EDGE_MARGIN_TICKS && tick < PERIOD_TICKS - EDGE_MARGIN_TICKS;
}

}  // namespace heater

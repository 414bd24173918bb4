// An ATmega328P in simavr, as a shared library for avr.py.

#include <stdlib.h>
#include <string.h>

#include <simavr/avr_adc.h>
#include <simavr/avr_eeprom.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>

enum { MCUSR = 0x54, WDTCSR = 0x60, WDE = 0x08, WDIE = 0x40, ADMUX = 0x7C };
enum { BUTTON_PIN = 2, FIRST_PORT_B_PIN = 8, EEPROM_SIZE = 1024 };
// Events of other kinds are changes of the Arduino pin with that number.
enum { SERIAL_BYTE = 100, CONVERSION = 101 };

typedef void (*listener_t)(uint64_t cycle, int kind, int value);

typedef struct board board_t;

typedef struct {
  board_t *board;
  int kind;
} tap_t;

struct board {
  avr_t *avr;
  listener_t listener;
  tap_t taps[8];
  int tap_count;
};

static void never_wait(avr_t *avr, avr_cycle_count_t cycles) {}

static void never_log(avr_t *avr, const int level, const char *format, va_list arguments) {}

static void on_signal(avr_irq_t *irq, uint32_t value, void *parameter) {
  tap_t *tap = parameter;
  avr_t *avr = tap->board->avr;
  if (tap->kind == CONVERSION) value = avr->data[ADMUX] & 0x0F;
  tap->board->listener(avr->cycle, tap->kind, value & 0xFF);
}

static avr_irq_t *pin_irq(avr_t *avr, int pin) {
  char port = pin < FIRST_PORT_B_PIN ? 'D' : 'B';
  return avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ(port), pin % 8);
}

void board_listen(board_t *board, int kind) {
  avr_t *avr = board->avr;
  avr_irq_t *irq =
      kind == SERIAL_BYTE  ? avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT)
      : kind == CONVERSION ? avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_OUT_TRIGGER)
                           : pin_irq(avr, kind);
  tap_t *tap = &board->taps[board->tap_count++];
  *tap = (tap_t){board, kind};
  avr_irq_register_notify(irq, on_signal, tap);
}

board_t *board_new(const uint8_t *flash, uint32_t boot_address, listener_t listener) {
  avr_global_logger_set(never_log);
  board_t *board = calloc(1, sizeof *board);
  avr_t *avr = board->avr = avr_make_mcu_by_name("atmega328p");
  board->listener = listener;
  avr_init(avr);
  avr->frequency = 16000000;
  avr->sleep = never_wait;
  memcpy(avr->flash, flash, avr->flashend + 1);
  avr->codeend = avr->flashend;
  avr->reset_pc = boot_address;
  uint32_t no_console_or_pauses = 0;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_console_or_pauses);
  return board;
}

void board_free(board_t *board) {
  avr_terminate(board->avr);
  free(board->avr);
  free(board);
}

// As in the chip, a flag stays set until software clears it.
void board_reset(board_t *board, int flag) {
  avr_t *avr = board->avr;
  uint8_t flags = avr->data[MCUSR];
  avr_reset(avr);
  avr->data[MCUSR] = flags | flag;
}

// Stops early on reaching `address`, unless that is 0. Returns 0 if the program crashed.
int board_run(board_t *board, uint64_t until_cycle, uint32_t address) {
  avr_t *avr = board->avr;
  while (avr->cycle < until_cycle && !(address && avr->pc == address)) {
    int state = avr_run(avr);
    if (state == cpu_Done || state == cpu_Crashed) return 0;
  }
  return 1;
}

// Sends the program into an endless loop, planted at an address that it does not use.
void board_hang(board_t *board, uint32_t address, int interrupts_off) {
  static const uint8_t cli[] = {0xF8, 0x94}, sei[] = {0x78, 0x94}, jump_to_self[] = {0xFF, 0xCF};
  avr_t *avr = board->avr;
  while (avr->state != cpu_Sleeping) avr_run(avr);
  memcpy(avr->flash + address, interrupts_off ? cli : sei, 2);
  memcpy(avr->flash + address + 2, jump_to_self, 2);
  avr->pc = address;
  avr->state = cpu_Running;
  // With WDE set, the chip resets when the watchdog's interrupt goes unserved. simavr 1.6 would
  // wait for that interrupt for ever, so it is told to skip it.
  if (interrupts_off && (avr->data[WDTCSR] & WDE)) avr->data[WDTCSR] &= ~WDIE;
}

void board_receive(board_t *board, int byte) {
  avr_raise_irq(avr_io_getirq(board->avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT), byte);
}

void board_set_analog(board_t *board, int input, int millivolts) {
  avr_raise_irq(avr_io_getirq(board->avr, AVR_IOCTL_ADC_GETIRQ, input), millivolts);
}

void board_set_supply(board_t *board, int millivolts) {
  board->avr->vcc = board->avr->avcc = board->avr->aref = millivolts;
}

// Declared as an outside pull, or each write to the port would restore the pull-up's level.
void board_set_button(board_t *board, int level) {
  avr_ioport_external_t pull = {.name = 'D', .mask = 1 << BUTTON_PIN, .value = level << BUTTON_PIN};
  avr_ioctl(board->avr, AVR_IOCTL_IOPORT_SET_EXTERNAL('D'), &pull);
  avr_raise_irq(pin_irq(board->avr, BUTTON_PIN), level);
}

uint64_t board_cycle(board_t *board) { return board->avr->cycle; }

uint8_t *board_ram(board_t *board) { return board->avr->data; }

uint8_t *board_eeprom(board_t *board) {
  avr_eeprom_desc_t whole = {.ee = NULL, .offset = 0, .size = EEPROM_SIZE};
  avr_ioctl(board->avr, AVR_IOCTL_EEPROM_GET, &whole);
  return whole.ee;
}

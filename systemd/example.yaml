# One gaswatch detector. Each key is shown with its default: to change one, remove the # before it.
# Then check it with `gaswatch doctor`, and run: sudo systemctl reload 'gaswatch@*'
# The service cannot see /home. A relative path starts from this file's folder.

# In MQTT topics and in Home Assistant. Default: the host name.
#name:
# Calibration, history and unsent events. Default: /var/lib/gaswatch/<name>.
#state_dir:
# A file from `gaswatch train`. Default: the shipped model for the board's heater.
#model:

serial:
  # auto, a path (best one under /dev/serial), or a pyserial URL.
  #port: auto
  # gaswatch for our sketch, or text for the lines of any other.
  #format: gaswatch
  # Default: 115200, or 9600 for text.
  #baud:

mqtt:
  #host: localhost
  # Default: 1883, or 8883 with TLS.
  #port:
  #username:
  # A file that holds the password alone, readable by the gaswatch group.
  #password_file:
  # The broker's certificate is always verified: against ca_file, or else the system's authorities.
  #tls: false
  #ca_file:
  # A client certificate and its key.
  #cert_file:
  #key_file:
  # 5 or 3.1.1.
  #protocol: 5

sensors:
  # The load resistors, in kilohms. Many breakout boards carry 1.
  #load_kohm: 10
  # Exceptions, such as {mq7_1: 1, mq7_2: 4.7}.
  #load_kohm_of: {}
  # Or lpg, which is also the default once only alarms.lpg is set.
  #fuel: ch4
  # hanwei or winsen, if you know.
  #maker:
  # Or cycled, if another board cycles its MQ-7 or MQ-9 and sends one reading in each cycle.
  #heater: constant
  # The sensors, if they are not the usual six: such as {mq2_1: {from: A0}} with our sketch,
  # {mq2_1: {from: 1, unit: adc10}} for text, {mq2_1: {topic: TOPIC, unit: v, scale: 1.5}},
  # or {mq2_1: {file: /sys/bus/spi/devices/spi0.0/iio:device*/in_voltage0_raw, scale: 1.5}}.
  #inputs: {}
  # For text, topics and files: the sensors' supply, and the seconds between readings. Default: learned.
  #supply_v: 5
  #interval_s:

alarms:
  ch4:
    #warning_ppm: 1000
    #alarm_ppm: 2000
    # A tenth of the lower explosive limit. It cannot be hushed.
    #critical_ppm: 4400
    # Above this the reading is over range, and in alarm.
    #range_ppm: 10000
    # A level ends once the reading has been this share below it for clear_after_s.
    #hysteresis: 0.2
    #clear_after_s: 15
    # Alarm on where a rising reading is heading, since the sensors lag.
    #lag_compensation: true
    # Until the sensors are tested, warn of any lasting response. Smoke or cleaning can give one.
    #early_warning: true
  lpg:
    #warning_ppm: 400
    #alarm_ppm: 850
    #critical_ppm: 1700
    #range_ppm: 10000
    #hysteresis: 0.2
    #clear_after_s: 15
    #lag_compensation: true
    #early_warning: true
  co:
    #warning_ppm: 35
    #warning_after_s: 60
    # The alarm goes by exposure, inside the windows of en50291 or ul2034.
    #standard: en50291
    # Your own curve instead, as [ppm, minutes to alarm]: such as [[30, 240], [300, 2]].
    #exposure: []
    #range_ppm: 2000
    #hysteresis: 0.2
    #clear_after_s: 60
    # Limits for the means over 8 hours and over 15 minutes, such as 20 and 100.
    #twa_ppm: null
    #stel_ppm: null
    #early_warning: true

gas_test:
  # How long a gas test or a span counts as proof.
  #every_days: 180

climate:
  # Topics that carry the room's degrees Celsius and % humidity, as a number or under a JSON key.
  #temperature_topic:
  #temperature_key: temperature
  #humidity_topic:
  #humidity_key: humidity
  # Or the kernel's files, such as /sys/bus/i2c/devices/1-0076/iio:device*/in_temp_input.
  #temperature_file:
  #humidity_file:
  # Older values are ignored.
  #max_age_s: 900

buzzer:
  # The GPIO number of an active buzzer on the Pi itself, such as 18.
  #gpio:

home_assistant:
  #discovery: true
  #prefix: homeassistant

# For `gaswatch notify`. After a change: sudo systemctl restart gaswatch-notify
notify:
  # Apprise URLs, such as [ntfy://HOST/TOPIC]. They are secrets, and every user can read this file.
  #urls: []
  # A file with one URL on each line. Default: /etc/gaswatch/notify.urls, if there is one.
  #urls_file:
  # Called every minute while every detector is watching.
  #heartbeat_url:
  # An alarm is sent again this often while it lasts.
  #repeat_s: 300

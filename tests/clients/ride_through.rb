# Usage: ride_through.rb GROUP HOST:PORT,...
# Adds 0, 1, 2... to the set "written" through Sentinel until it is killed, and prints each one that is acknowledged.
require "redis"

$stdout.sync = true
group, addresses = ARGV
sentinels = addresses.split(",").map do |address|
  host, port = address.split(":")
  { host: host, port: Integer(port) }
end
client = Redis.new(url: "redis://#{group}", sentinels: sentinels, role: :master,
                   reconnect_attempts: 200, reconnect_delay: 0.01, reconnect_delay_max: 0.1)

(0..).each do |number|
  client.sadd?("written", number)
  puts number
end

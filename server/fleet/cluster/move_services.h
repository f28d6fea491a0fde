#pragma once

namespace redoubt::net {
class EventLoop;
class Threads;
}  // namespace redoubt::net

namespace redoubt::server {

class Clients;
class Databases;
class Definitions;
class Dispatcher;
class Effects;
class Evictor;
class HolderDisks;
class Membership;
class MemoryGuard;
class Persistence;

// What the two sides of a slot move work with. Each lasts for only one move, so Cluster keeps this for them.
struct MoveServices {
  net::EventLoop& loop;
  net::Threads& threads;
  const Definitions& definitions;
  Databases& databases;
  Dispatcher& dispatcher;
  Effects& effects;
  Clients& clients;
  Evictor& evictor;
  MemoryGuard& memory_guard;
  Persistence& persistence;
  Membership& membership;
  HolderDisks& disks;
};

}  // namespace redoubt::server

-- Renews a worker's lease, and the turn if it holds it. Returns the epoch, its age, and the stopped jobs.
local heartbeat, lease, new_epoch = ARGV[3], tonumber(ARGV[4]), ARGV[5]

local id, age = epoch()
if not id then
  for _, other in ipairs(redis.call('ZRANGE', key('leases'), 0, -1)) do
    redis.call('DEL', key('held:' .. other))
  end
  for _, name in ipairs({'leases', 'workers', 'inbox', 'series', 'progress', 'stopped', 'surplus', 'turn'}) do
    redis.call('DEL', key(name))
  end
  redis.call('HSET', key('epoch'), 'id', new_epoch, 'born', tostring(now), 'server', server())
  id, age = new_epoch, 0
end

redis.call('ZADD', key('leases'), tostring(now + lease), worker)
redis.call('HSET', key('workers'), worker, heartbeat)
local turn = redis.call('GET', key('turn'))
if lease > 0 and turn and turn:sub(1, #worker) == worker then
  redis.call('EXPIRE', key('turn'), ARGV[4])
end
return {id, tostring(age), redis.call('SMEMBERS', key('stopped'))}

-- Takes the turn, sweeps up after dead workers if asked to, and returns what a turn starts from.
local token, lease, sweep, most_reports = ARGV[3], ARGV[4], ARGV[5] == '1', tonumber(ARGV[6])

local id, age = epoch()
if not id then return false end
-- A worker takes one turn at a time, so a token of its own is one that it failed to give up.
local holder = redis.call('GET', key('turn'))
if holder and holder:sub(1, #worker) ~= worker then
  redis.call('SET', key('again'), 1)
  return false
end
redis.call('SET', key('turn'), token, 'EX', lease)
redis.call('DEL', key('again'))

if sweep then
  for _, dead in ipairs(redis.call('ZRANGEBYSCORE', key('leases'), '-inf', tostring(now))) do
    local lost = {}
    for i, order in ipairs(redis.call('SMEMBERS', key('held:' .. dead))) do
      lost[i] = '{"order":"' .. order .. '","end":"lost"}'
    end
    if #lost > 0 then redis.call('RPUSH', key('inbox'), '[' .. table.concat(lost, ',') .. ']') end
    redis.call('DEL', key('held:' .. dead))
    -- The worker's own Celery queue.
    redis.call('DEL', key(dead), key('_kombu.binding.' .. dead), key('_kombu.binding_permanent.' .. dead))
    redis.call('ZREM', key('leases'), dead)
    redis.call('HDEL', key('workers'), dead)
  end
end

local workers = {}
for i, live in ipairs(redis.call('ZRANGE', key('leases'), 0, -1)) do
  workers[i] = {live, redis.call('HGET', key('workers'), live), redis.call('SCARD', key('held:' .. live))}
end
local reports = redis.call('LRANGE', key('inbox'), 0, most_reports - 1)
return {tostring(age), workers, reports, redis.call('HGETALL', key('progress'))}

-- Decides, in order, which of a worker's calls to one model may be sent now.
-- Returns the seconds until it is worth asking again, and a verdict for each call that could be decided:
-- 1 to send it, 0 if its order is no longer this worker's or no longer wanted. A probe has no order.
local model = ARGV[4]
local per_request, per_token = tonumber(ARGV[5]), tonumber(ARGV[6])
local quiet_for, tokens_owed = tonumber(ARGV[7]), tonumber(ARGV[8])
local BURST = 0.05

if epoch() ~= ARGV[3] then return {'0.25', {}} end

local names = {model .. ':quiet', model .. ':requests', model .. ':tokens'}
local found = redis.call('HMGET', key('pace'), names[1], names[2], names[3])
local quiet = math.max(tonumber(found[1] or 0), now + quiet_for)
local requests = math.max(tonumber(found[2] or 0), now)
local tokens = math.max(tonumber(found[3] or 0), now) + tokens_owed * per_token

local orders, jobs, sizes = {}, {}, {}
for order, job, size in ARGV[9]:gmatch('([^ ,]*),(%d+),(%d+)') do
  orders[#orders + 1], jobs[#jobs + 1], sizes[#sizes + 1] = order, job, tonumber(size)
end
local function members(name, values)
  return #values > 0 and redis.call('SMISMEMBER', key(name), (unpack or table.unpack)(values)) or {}
end
local mine, stopped, surplus = members('held:' .. worker, orders), members('stopped', jobs), members('surplus', orders)

local verdicts, wait = {}, 0
for i = 1, #orders do
  if orders[i] ~= '' and (mine[i] == 0 or stopped[i] == 1 or surplus[i] == 1) then
    verdicts[i] = 0
  else
    wait = math.max(quiet, requests - BURST, tokens - BURST, now) - now
    if wait > 0 then break end
    requests, tokens = requests + per_request, tokens + sizes[i] * per_token
    verdicts[i] = 1
  end
end
if quiet_for > 0 or per_request > 0 or per_token > 0 then
  local function exact(time) return string.format('%.6f', time) end
  redis.call('HSET', key('pace'), names[1], exact(quiet), names[2], exact(requests), names[3], exact(tokens))
end
return {tostring(wait), verdicts}

// What the pi extension and the `lull` that it calls say to each other.

export const reportTool = 'lull_goal_report';
